# The fleet on one host. The passwords become part of URLs, so keep to letters and digits:
#
#   for name in MONGO MONGO_ROOT RABBITMQ; do echo "${name}_PASSWORD=$(openssl rand -hex 24)"; done >> .env
#   docker compose up --build --detach --scale worker=3
#   docker compose exec scheduler pagebell users add you@example.com
name: pagebell

# An empty value means the default.
x-bus-settings: &bus-settings
  PAGEBELL_BROKER: amqp://pagebell:${RABBITMQ_PASSWORD:?set RABBITMQ_PASSWORD in .env}@rabbitmq/
  PAGEBELL_LISTEN: 127.0.0.1:8470
  PAGEBELL_PREFIX: ${PAGEBELL_PREFIX:-}
  PAGEBELL_DELAY: ${PAGEBELL_DELAY:-}
  PAGEBELL_LEASE: ${PAGEBELL_LEASE:-}
  PAGEBELL_ADDRESSES: ${PAGEBELL_ADDRESSES:-}
  PAGEBELL_ALLOW: ${PAGEBELL_ALLOW:-}
  PAGEBELL_MEMBER_NETWORKS: ${PAGEBELL_MEMBER_NETWORKS:-}
  PAGEBELL_MAX_MEMORY: ${PAGEBELL_MAX_MEMORY:-}
  PAGEBELL_LOG_LEVEL: ${PAGEBELL_LOG_LEVEL:-}
  PAGEBELL_LOG_FORMAT: ${PAGEBELL_LOG_FORMAT:-}

x-secrets: &secrets
  - {path: workers/.env, required: false} # The PAGEBELL_SECRET_… variables that tasks and targets refer to.

x-server: &server
  restart: unless-stopped
  stop_grace_period: 30s
  logging:
    driver: local # Rotates, unlike the default.

x-role: &role
  <<: *server
  build: .
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  healthcheck: # The test itself is the image's: GET /healthz.
    interval: 15s
    timeout: 5s
    start_period: 30s
  networks: [store, bus]
  depends_on:
    mongodb-user: {condition: service_completed_successfully}
    rabbitmq: {condition: service_healthy}
  environment: &store-settings
    <<: *bus-settings
    PAGEBELL_STORE: mongodb://pagebell:${MONGO_PASSWORD:?set MONGO_PASSWORD in .env}@mongodb/pagebell?authSource=admin
    PAGEBELL_BROWSER: none # Only workers open pages, for previews too.
    PAGEBELL_URL: ${PAGEBELL_URL:-}
    PAGEBELL_SCAN_INTERVAL: ${PAGEBELL_SCAN_INTERVAL:-}
    PAGEBELL_TIMEZONE: ${PAGEBELL_TIMEZONE:-}
    PAGEBELL_SMTP: ${PAGEBELL_SMTP:-}
    PAGEBELL_SMTP_NAME: ${PAGEBELL_SMTP_NAME:-}
    PAGEBELL_SMTP_TOKEN_URL: ${PAGEBELL_SMTP_TOKEN_URL:-}
    PAGEBELL_SMTP_CLIENT_ID: ${PAGEBELL_SMTP_CLIENT_ID:-}
    PAGEBELL_SMTP_CLIENT_SECRET: ${PAGEBELL_SMTP_CLIENT_SECRET:-}
    PAGEBELL_SMTP_REFRESH_TOKEN: ${PAGEBELL_SMTP_REFRESH_TOKEN:-}
    PAGEBELL_MAIL_FROM: ${PAGEBELL_MAIL_FROM:-}
    PAGEBELL_NOTIFY: ${PAGEBELL_NOTIFY:-}
    PAGEBELL_WEBHOOK_SECRET: ${PAGEBELL_WEBHOOK_SECRET:-}
    PAGEBELL_TWILIO_ACCOUNT: ${PAGEBELL_TWILIO_ACCOUNT:-}
    PAGEBELL_TWILIO_TOKEN: ${PAGEBELL_TWILIO_TOKEN:-}
    PAGEBELL_TWILIO_FROM: ${PAGEBELL_TWILIO_FROM:-}
    PAGEBELL_TWILIO_URL: ${PAGEBELL_TWILIO_URL:-}
    PAGEBELL_RETRY_DELAY: ${PAGEBELL_RETRY_DELAY:-}
    PAGEBELL_MAX_ATTEMPTS: ${PAGEBELL_MAX_ATTEMPTS:-}
    PAGEBELL_MEMBER_TASKS: ${PAGEBELL_MEMBER_TASKS:-}
    PAGEBELL_MEMBER_CHECKS: ${PAGEBELL_MEMBER_CHECKS:-}
    PAGEBELL_MEMBER_MAILS: ${PAGEBELL_MEMBER_MAILS:-}
    PAGEBELL_MODEL_URL: ${PAGEBELL_MODEL_URL:-}
    PAGEBELL_MODEL: ${PAGEBELL_MODEL:-}
    PAGEBELL_MODEL_KEY: ${PAGEBELL_MODEL_KEY:-}
    PAGEBELL_MODEL_TIMEOUT: ${PAGEBELL_MODEL_TIMEOUT:-}
    PAGEBELL_MODEL_BUDGET: ${PAGEBELL_MODEL_BUDGET:-}
    PAGEBELL_MODEL_MEMBERS: ${PAGEBELL_MODEL_MEMBERS:-}
    PAGEBELL_SITE_RATE: ${PAGEBELL_SITE_RATE:-}
    PAGEBELL_SITE_RATES: ${PAGEBELL_SITE_RATES:-}
    PAGEBELL_OPERATOR: ${PAGEBELL_OPERATOR:-}
    PAGEBELL_OVERDUE: ${PAGEBELL_OVERDUE:-}
    PAGEBELL_KEEP_UNCHANGED: ${PAGEBELL_KEEP_UNCHANGED:-}
    PAGEBELL_KEEP_FAILED: ${PAGEBELL_KEEP_FAILED:-}
    PAGEBELL_KEEP_CHANGED: ${PAGEBELL_KEEP_CHANGED:-}
    PAGEBELL_MAX_CHANGES: ${PAGEBELL_MAX_CHANGES:-}

services:
  scheduler:
    <<: *role
    command: [scheduler]

  worker:
    <<: *role
    command: [worker]
    shm_size: 1gb
    # Docker's own profile refuses the namespaces that Chromium's sandbox is made of.
    security_opt: ["no-new-privileges:true", "seccomp=./docker/seccomp.json"]
    # Workers open strangers' pages, so they get neither the store's password nor its network.
    environment: *bus-settings
    env_file: *secrets
    networks: [bus]
    depends_on:
      rabbitmq: {condition: service_healthy}

  saver:
    <<: *role
    env_file: *secrets # To tell a webhook from a chat where the address is a secret.
    command: [saver]

  notifier:
    <<: *role
    command: [notifier]
    env_file: *secrets

  web:
    <<: *role
    command: [web]
    environment:
      <<: *store-settings
      PAGEBELL_LISTEN: 0.0.0.0:8470
      PAGEBELL_WEB_PROXIES: ${PAGEBELL_WEB_PROXIES:-}
      PAGEBELL_WEB_RATE: ${PAGEBELL_WEB_RATE:-}
    env_file: *secrets # For test alerts.
    ports: ["127.0.0.1:${WEB_PORT:-8470}:8470"]

  mongodb:
    <<: *server
    image: mongo:${MONGO_VERSION:-8.0} # On Linux 6.19 to 7.0.13, which 8.0 refuses, start with 7.0.
    user: mongodb
    command: [--auth]
    # For programs on this host that insert task documents.
    ports: ["127.0.0.1:${MONGO_PORT:-27017}:27017"]
    networks: [store]
    volumes: ["mongodb:/data/db", "mongodb-config:/data/configdb"]
    healthcheck:
      test: [CMD, mongosh, --quiet, --eval, "db.adminCommand('ping')"]
      interval: 15s
      timeout: 10s
      start_period: 60s

  # Runs once at each start, and is the only container that gets the root password.
  mongodb-user:
    build: .
    entrypoint: [python, /opt/pagebell/mongodb_user.py]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    healthcheck: {disable: true}
    network_mode: service:mongodb # MongoDB lets its first user be made only over loopback.
    depends_on:
      mongodb: {condition: service_healthy}
    environment:
      MONGO_PASSWORD: ${MONGO_PASSWORD:?set MONGO_PASSWORD in .env}
      MONGO_ROOT_PASSWORD: ${MONGO_ROOT_PASSWORD:-}

  rabbitmq:
    <<: *server
    image: rabbitmq:${RABBITMQ_VERSION:-4.3}
    user: rabbitmq
    hostname: rabbitmq # It files its data under the host name.
    environment:
      RABBITMQ_DEFAULT_USER: pagebell
      RABBITMQ_DEFAULT_PASS: ${RABBITMQ_PASSWORD:?set RABBITMQ_PASSWORD in .env}
    networks: [bus]
    volumes: ["rabbitmq:/var/lib/rabbitmq"]
    healthcheck:
      test: [CMD, rabbitmq-diagnostics, -q, check_port_connectivity]
      interval: 15s
      timeout: 10s
      start_period: 60s

networks:
  store:
  bus:

volumes:
  mongodb:
  mongodb-config:
  rabbitmq:
