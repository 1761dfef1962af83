# evenkeel with PostgreSQL, Prometheus and Grafana. docs/deployment.md says how to make the secrets that it asks for.
name: evenkeel

services:
  evenkeel:
    build:
      context: ..
      dockerfile: docker/Dockerfile
    environment:
      EVENKEEL_API_KEY: ${API_KEY:?set it in docker/.env},${READ_KEY:?set it in docker/.env}:read
      EVENKEEL_DATABASE: postgres://evenkeel:${POSTGRES_PASSWORD:?set it in docker/.env}@postgres/evenkeel
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["evenkeel:/data"]
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    # Longer than --drain-timeout.
    stop_grace_period: 70s
    restart: unless-stopped
    depends_on:
      postgres:
        condition: service_healthy

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: evenkeel
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in docker/.env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, evenkeel]
      interval: 2s
      retries: 30
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus
    secrets: [read_key]
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it in docker/.env}
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/var/lib/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    restart: unless-stopped
    depends_on: [prometheus]

secrets:
  read_key:
    environment: READ_KEY

volumes:
  evenkeel:
  postgres:
  prometheus:
  grafana:
