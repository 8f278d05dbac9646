# PostgreSQL with s3file, and the sandbox's S3 server holding the examples.
# The passwords are for trying it out.
#   docker compose -f docker/compose.yaml up -d
#   docker compose -f docker/compose.yaml exec postgres psql -U postgres
#   docker compose -f docker/compose.yaml run --rm tests
name: s3file

services:
  # What is written to it lasts until it stops.
  store:
    build: &s3file
      context: ..
      dockerfile: docker/Dockerfile
      target: postgres
    entrypoint: ["/opt/s3file/node", "/opt/s3file/dist/tools/sandbox/s3/standalone.js", "/examples", "0.0.0.0", "9000"]
    user: nobody
    environment: &keys
      AWS_ACCESS_KEY_ID: example
      AWS_SECRET_ACCESS_KEY: example-secret
    volumes:
      - ./examples:/examples:ro
    healthcheck:
      # Any answer will do, and an unsigned request gets a refusal.
      test: ["CMD", "/opt/s3file/node", "-e", "fetch('http://127.0.0.1:9000')"]
      interval: 2s
      retries: 30

  # The built-in sidecar inherits this environment.
  postgres:
    build: *s3file
    environment:
      <<: *keys
      AWS_ENDPOINT_URL: http://store:9000
      AWS_REGION: us-east-1
      AWS_EC2_METADATA_DISABLED: "true"
      # Docker passes on the proxy in its own settings, which cannot reach this network.
      no_proxy: store
      POSTGRES_PASSWORD: example-secret
    ports:
      - "127.0.0.1:${S3FILE_POSTGRES_PORT:-54320}:5432"
    healthcheck:
      # Over TCP, which opens only once the extension has been created.
      test: ["CMD", "pg_isready", "--host", "127.0.0.1"]
      interval: 2s
      retries: 30
    depends_on:
      store:
        condition: service_healthy

  # Runs the example queries against the services above, and compares their results.
  tests:
    profiles: ["tests"]
    build: *s3file
    entrypoint: ["sh", "-c", "psql -Xqa -f /examples.sql | diff /examples.out - && echo The examples match."]
    environment:
      PGHOST: postgres
      PGUSER: postgres
      PGPASSWORD: example-secret
    volumes:
      - ../sql/examples.sql:/examples.sql:ro
      - ../test/sandbox/examples.out:/examples.out:ro
    depends_on:
      postgres:
        condition: service_healthy
