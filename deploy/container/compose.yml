# The agent beside your broker, with Prometheus and Grafana. Every port is open to this machine only.
#   EDGEWATCH_BROKER=mqtt://broker.lan:1883 EDGEWATCH_NAME=north docker compose up -d
name: edgewatch

services:
  edgewatch:
    build:
      context: ../..
      dockerfile: deploy/container/Containerfile
    environment:
      EDGEWATCH_BROKER: ${EDGEWATCH_BROKER:?set it to your broker, like mqtt://broker.lan:1883}
      EDGEWATCH_NAME: ${EDGEWATCH_NAME:?set it to a name that no other agent on the broker has}
    ports: ["127.0.0.1:9683:9683"]
    volumes: ["state:/var/lib/edgewatch"]
    read_only: true
    cap_drop: [ALL]
    mem_limit: 900m
    restart: unless-stopped

  prometheus:
    image: prom/prometheus
    configs:
      - {source: gateways, target: /etc/prometheus/gateways.yml}
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ../prometheus/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../prometheus/rules.yml:/etc/prometheus/rules.yml:ro
      - prometheus:/prometheus
    restart: unless-stopped

  grafana:
    image: grafana/grafana
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./datasource.yml:/etc/grafana/provisioning/datasources/edgewatch.yml:ro
      - ../grafana/dashboards.yml:/etc/grafana/provisioning/dashboards/edgewatch.yml:ro
      - ../grafana/dashboard.json:/etc/grafana/edgewatch/dashboard.json:ro
      - grafana:/var/lib/grafana
    restart: unless-stopped

configs:
  gateways:
    content: |
      - targets: ["edgewatch:9683"]
        labels: {instance: "${EDGEWATCH_NAME}"}

volumes:
  state:
  prometheus:
  grafana:
