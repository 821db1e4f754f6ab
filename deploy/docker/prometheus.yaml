scrape_configs:
  - job_name: thaw
    scrape_interval: 15s
    static_configs:
      - targets: ["thaw:9090"]
