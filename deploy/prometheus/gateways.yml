# One entry a gateway; Prometheus picks up changes by itself. `instance` names it in alerts and in Grafana.
# An agent on another machine must be started with a --listen address that Prometheus can reach.
- targets: ["127.0.0.1:9683"]
  labels:
    instance: this-gateway
