# Scrapes every gateway's agent. The rules and the dashboard expect the job to be called edgewatch.
global:
  scrape_interval: 30s
  evaluation_interval: 30s

rule_files:
  - rules.yml

scrape_configs:
  - job_name: edgewatch
    file_sd_configs:
      - files: [gateways.yml]
