# For /etc/grafana/provisioning/dashboards/: loads dashboard.json from this path.
apiVersion: 1
providers:
  - name: edgewatch
    options:
      path: /etc/grafana/edgewatch
