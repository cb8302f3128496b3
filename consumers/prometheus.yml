global:
  scrape_interval: 10s
  evaluation_interval: 10s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: streamcredal-monitor
    static_configs:
      - targets: ["monitor:8050"]
  - job_name: streamcredal-worker
    dns_sd_configs: # finds every worker that --scale starts
      - names: [consumer]
        type: A
        port: 9464
