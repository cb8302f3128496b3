# A demonstration on synthetic patients: docker compose up --build --scale consumer=3
name: streamcredal

x-streamcredal: &streamcredal
  build:
    context: .
    dockerfile: consumers/Dockerfile
  environment:
    KAFKA_BOOTSTRAP_SERVERS: kafka:19092
    METRICS_HOST: 0.0.0.0 # for Prometheus, within the Compose network
  init: true
  depends_on:
    kafka:
      condition: service_healthy

services:
  kafka:
    image: apache/kafka:4.3.1
    ports:
      - 127.0.0.1:9092:9092
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LISTENERS: INSIDE://:19092,OUTSIDE://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,OUTSIDE://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "localhost:19092", --list]
      interval: 10s
      timeout: 20s
      start_period: 60s

  # The same patients sent twice are refused, so run `docker compose down` before a second replay.
  replay:
    <<: *streamcredal
    command: [streamcredal, replay, cohort.csv, patients.toml, --partitions, "6", --rate, "20"]

  consumer:
    <<: *streamcredal
    command: [python, patients.py, patients.toml]
    restart: on-failure:5
    stop_grace_period: 30s
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:9464/health')"]
      interval: 10s
      start_period: 60s

  monitor:
    <<: *streamcredal
    command: [streamcredal, monitor, patients.toml, --host, 0.0.0.0]
    ports:
      - 127.0.0.1:8050:8050
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8050/health')"]
      interval: 10s
      start_period: 60s

  prometheus:
    image: prom/prometheus:v3.5.0
    ports:
      - 127.0.0.1:9090:9090
    volumes:
      - ./consumers/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./consumers/alerts.yml:/etc/prometheus/alerts.yml:ro
    healthcheck:
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:9090/-/healthy"]
      interval: 10s
