# Copy poolhouse.env.example to .env beside this file, fill it in, then: docker compose up -d
# The site listens on this machine's 127.0.0.1:8000, for the proxy in nginx.conf.
name: poolhouse

x-poolhouse: &poolhouse
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  env_file: .env
  environment:
    DATABASE_URL: postgres://poolhouse:${POSTGRES_PASSWORD:?Set it in .env}@postgres/poolhouse
    REDIS_URL: redis://redis:6379/0
    # The proxy's requests come from Docker's gateway, and nobody else's reach the port.
    POOLHOUSE_TRUSTED_PROXY: "*"
  volumes:
    - data:/data
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_started

services:
  web:
    <<: *poolhouse
    ports:
      - 127.0.0.1:8000:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/healthz')"]
      start_period: 60s

  worker:
    <<: *poolhouse
    command: worker

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: poolhouse
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, poolhouse]
      interval: 2s
      retries: 30

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""]

volumes:
  data:
  database:
