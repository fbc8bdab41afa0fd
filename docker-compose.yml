# Needs a file named .env that sets POSTGRES_PASSWORD. See docs/deployment.md.
x-cocoattr: &cocoattr
  build: .
  restart: unless-stopped
  env_file: .env
  environment:
    DATABASE_URL: postgres://cocoattr:${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}@postgres/cocoattr
    REDIS_URL: redis://redis:6379/0
  volumes:
    - data:/data
    - ${COCOATTR_PHOTOS:-./photos}:/photos:ro
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}

x-checks: &checks
  interval: 15s
  timeout: 10s
  retries: 4
  start_period: 60s

services:
  web:
    <<: *cocoattr
    command: gunicorn --config python:cocoattr.gunicorn --bind 0.0.0.0:8000
    ports:
      - 127.0.0.1:8000:8000
    healthcheck:
      <<: *checks
      test: python -c "from urllib.request import urlopen; urlopen('http://127.0.0.1:8000/healthz')"

  worker:
    <<: *cocoattr
    command: celery -A cocoattr worker
    healthcheck:
      <<: *checks
      test: celery -A cocoattr inspect ping --destination celery@$$(hostname) --timeout 5

  beat:
    <<: *cocoattr
    command: celery -A cocoattr beat
    healthcheck:
      <<: *checks
      test: cocoattr ticking

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: cocoattr
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      <<: *checks
      test: pg_isready -h 127.0.0.1 -U cocoattr

  redis:
    image: redis:7
    restart: unless-stopped
    volumes:
      - redis:/data
    healthcheck:
      <<: *checks
      test: redis-cli -h 127.0.0.1 ping

volumes:
  data:
  postgres:
  redis:
