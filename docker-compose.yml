# Trimton for a team. docs/deployment.md explains the three secrets that .env must hold.
name: trimton

x-database: &database
  TRIMTON_DATABASE_URL: postgresql://trimton:${POSTGRES_PASSWORD:?set it in .env}@postgres:5432/trimton

x-shared-settings: &shared-settings
  <<: *database
  TRIMTON_BROKER_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379/0
  TRIMTON_PUBLIC_URL: ${TRIMTON_PUBLIC_URL:-}
  TRIMTON_GITHUB_API_URL: ${TRIMTON_GITHUB_API_URL:-}
  TRIMTON_GITHUB_REPOS: ${TRIMTON_GITHUB_REPOS:-}
  TRIMTON_GITHUB_OPEN_ISSUES: ${TRIMTON_GITHUB_OPEN_ISSUES:-}
  TRIMTON_WEBHOOK_URL: ${TRIMTON_WEBHOOK_URL:-}
  TRIMTON_WEBHOOK_SECRET: ${TRIMTON_WEBHOOK_SECRET:-}

x-hardened: &hardened
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-app-image: &app-image
  context: .
  dockerfile: app/Dockerfile

x-after-migration: &after-migration
  migrate: {condition: service_completed_successfully}
  redis: {condition: service_healthy}

x-worker: &worker
  <<: *hardened
  restart: unless-stopped
  depends_on: *after-migration
  environment:
    <<: *shared-settings
    TRIMTON_SLOTS: ${TRIMTON_SLOTS:-}
    TRIMTON_WARM_TOOLCHAINS: ${TRIMTON_WARM_TOOLCHAINS:-}
    TRIMTON_UNCONFINED: ${TRIMTON_UNCONFINED:-}
    TRIMTON_CACHE_GB: ${TRIMTON_CACHE_GB:-}
    TRIMTON_RELEASES: ${TRIMTON_RELEASES:-}
    TRIMTON_BUILDS: ${TRIMTON_BUILDS:-}
    TRIMTON_NIGHTLY_INDEX: ${TRIMTON_NIGHTLY_INDEX:-}
    TRIMTON_TRITON_REPO: ${TRIMTON_TRITON_REPO:-}
    TRIMTON_COMMITS_API: ${TRIMTON_COMMITS_API:-}
    TRIMTON_GITHUB_TOKEN: ${TRIMTON_GITHUB_TOKEN:-}
    TRIMTON_GITHUB_APP_ID: ${TRIMTON_GITHUB_APP_ID:-}
    TRIMTON_GITHUB_APP_KEY: ${TRIMTON_GITHUB_APP_KEY:-}
  volumes: ["toolchains:/var/cache/trimton"]
  stop_grace_period: 30s
  healthcheck:
    test: [CMD, trimton-worker, health]
    interval: 30s
    timeout: 20s
    # The first start fetches a toolchain, to check the sandbox with.
    start_period: 10m

services:
  postgres:
    image: postgres:15-bookworm
    user: postgres
    restart: unless-stopped
    environment:
      POSTGRES_USER: trimton
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP: while it sets up a new volume, a temporary server already answers on the Unix socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, trimton]
      interval: 5s
      retries: 12

  redis:
    image: redis:7-bookworm
    user: redis
    restart: unless-stopped
    # It holds nothing that is worth saving. The password is no argument, which any user of the host could read.
    command:
      - sh
      - -c
      - |
        exec redis-server - <<END
        save ""
        requirepass "$$REDISCLI_AUTH"
        END
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s
      retries: 12

  migrate:
    <<: *hardened
    build: *app-image
    command: [trimton-server, migrate]
    environment: *database
    depends_on:
      postgres: {condition: service_healthy}

  api:
    <<: *hardened
    build: *app-image
    command: [trimton-server, --host, 0.0.0.0, --port, "8000"]
    restart: unless-stopped
    depends_on: *after-migration
    environment:
      <<: *shared-settings
      TRIMTON_TOKEN: ${TRIMTON_TOKEN:?set it in .env}
      TRIMTON_PUBLIC_READ: ${TRIMTON_PUBLIC_READ:-}
      TRIMTON_MAX_QUEUED: ${TRIMTON_MAX_QUEUED:-}
      TRIMTON_RETENTION_DAYS: ${TRIMTON_RETENTION_DAYS:-}
      TRIMTON_GITHUB_WEBHOOK_SECRET: ${TRIMTON_GITHUB_WEBHOOK_SECRET:-}
      FORWARDED_ALLOW_IPS: ${FORWARDED_ALLOW_IPS:-127.0.0.1}
    ports: ["${TRIMTON_LISTEN:-127.0.0.1:8000}:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 10s
      timeout: 10s
      start_period: 30s

  worker:
    <<: *worker
    build:
      context: .
      dockerfile: worker/Dockerfile
      target: cpu
    command: [trimton-worker]

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    build:
      context: .
      dockerfile: worker/Dockerfile
      target: gpu
      args:
        TORCH_INDEX: ""
    command: [trimton-worker, --gpu-only]
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: all, capabilities: [gpu]}

volumes:
  database:
  toolchains:
