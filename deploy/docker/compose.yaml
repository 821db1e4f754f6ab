# A server and Prometheus, for one machine: docker compose -f deploy/docker/compose.yaml up
services:
  thaw:
    image: thaw:0.1.0
    build:
      context: ../..
      dockerfile: deploy/docker/Dockerfile
    # Open to all who reach it, so its port is published on loopback alone.
    command: [--listen=0.0.0.0:50051, --metrics-listen=0.0.0.0:9090, --insecure]
    ports: ["127.0.0.1:50051:50051"]
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    mem_limit: 4g
    stop_grace_period: 30s
  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./prometheus.yaml:/etc/prometheus/prometheus.yml:ro"]
