# The gate with OPA and PostgreSQL. docs/deployment.md says how to start it.
services:
  gate:
    build: ..
    environment:
      GATE_LEDGER: postgresql://gate@postgres/gate
      PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password}
      GATE_OPA_URL: http://opa:8181
      GATE_ACCESS: /config/access.yaml
      GATE_POLICIES: /config/policies
      GATE_SIGNING_KEY: /data/signing-key.pem
      GATE_CHECKPOINTS: /data/checkpoints.jsonl
    ports: ["127.0.0.1:50051:50051", "127.0.0.1:8080:8080"]
    volumes: ["./config:/config:ro", "gate:/data"]
    depends_on:
      opa: {condition: service_started}
      postgres: {condition: service_healthy}
    stop_grace_period: 30s
    restart: unless-stopped
  opa:
    # Whoever reaches OPA can change its rules, so it publishes no port.
    image: docker.io/openpolicyagent/opa:1.17.0-static
    command: [run, --server, "--addr=0.0.0.0:8181", --skip-version-check, --log-level=error]
    restart: unless-stopped
  postgres:
    image: docker.io/library/postgres:17
    environment:
      POSTGRES_USER: gate
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck: {test: [CMD, pg_isready, --username=gate, --host=127.0.0.1], interval: 2s, retries: 30}
    restart: unless-stopped
volumes:
  gate:
  postgres:
