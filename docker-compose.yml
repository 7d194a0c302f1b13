# Put SYLBUS_TOKEN and REDIS_PASSWORD (letters and digits) in .env, then:
#   docker compose up --build --scale decoder=2
name: sylbus

x-service: &service
  image: sylbus
  build: {context: ., dockerfile: deploy/Dockerfile}
  restart: unless-stopped
  init: true
  cap_drop: [ALL]
  stop_grace_period: 30s
  depends_on:
    redis: {condition: service_healthy}
  env_file: [{path: .env, required: false}]  # any other SYLBUS_* setting
  environment:
    SYLBUS_TOKEN: ${SYLBUS_TOKEN:?set SYLBUS_TOKEN in .env}
    SYLBUS_REDIS: redis://:${REDIS_PASSWORD:?set REDIS_PASSWORD in .env}@redis:6379
    SYLBUS_CAPTURE_ADDRESS: capture:8741
    SYLBUS_AGGREGATOR_ADDRESS: aggregator:8742
    SYLBUS_ARCHIVE_ADDRESS: archive:8744
    SYLBUS_JOBS_ADDRESS: jobs:8745
  volumes: [cache:/cache]

services:
  redis:
    image: redis:7.2-alpine
    restart: unless-stopped
    command: [redis-server, --appendonly, "yes", --appendfsync, always, --save, "",
              --requirepass, "${REDIS_PASSWORD}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    volumes: [redis:/data]
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 2s
      retries: 30

  capture:
    <<: *service
    command: [serve, capture]
    ports: ["127.0.0.1:8741:8741", "127.0.0.1:8743:8743"]

  decoder:
    <<: *service
    command: [serve, decoder]

  scorer:
    <<: *service
    command: [serve, scorer]

  aggregator:
    <<: *service
    command: [serve, aggregator]
    ports: ["127.0.0.1:8742:8742"]

  archive:
    <<: *service
    command: [serve, archive]
    ports: ["127.0.0.1:8744:8744"]
    volumes: [cache:/cache, archive:/data]

  jobs:
    <<: *service
    command: [serve, jobs]
    ports: ["127.0.0.1:8745:8745"]

  dashboard:
    <<: *service
    command: [serve, dashboard]
    ports: ["127.0.0.1:8740:8740"]

volumes:
  archive:
  cache:
  redis:
