# PostgreSQL with the extension, the sidecar, and MinIO holding the examples. The passwords are for trying it out.
#   docker compose -f docker/compose.yaml up -d
#   docker compose -f docker/compose.yaml exec postgres psql -U postgres
#   docker compose -f docker/compose.yaml run --rm tests
name: s3file

services:
  minio:
    image: &minio quay.io/minio/minio:RELEASE.2025-04-22T22-12-26Z
    command: ["server", "/data"]
    environment:
      MINIO_ROOT_USER: example
      MINIO_ROOT_PASSWORD: example-secret
    healthcheck:
      test: ["CMD", "mc", "ready", "local"]
      interval: 2s
      retries: 30

  examples:
    image: *minio
    entrypoint: ["sh", "-c", "mc mb --ignore-existing store/mybucket && mc mirror --overwrite /examples store/mybucket"]
    environment:
      MC_HOST_store: http://example:example-secret@minio:9000
    volumes:
      - ./examples:/examples:ro
    depends_on:
      minio:
        condition: service_healthy

  sidecar:
    build:
      context: ..
      dockerfile: docker/Dockerfile
      target: sidecar
    group_add: ["999"]
    environment:
      AWS_ENDPOINT_URL: http://minio:9000
      AWS_REGION: us-east-1
      AWS_ACCESS_KEY_ID: example
      AWS_SECRET_ACCESS_KEY: example-secret
      AWS_EC2_METADATA_DISABLED: "true"
    volumes:
      - socket:/run/s3file
    healthcheck:
      test: ["CMD", "test", "-S", "/run/s3file/s3file.sock"]
      interval: 2s
      retries: 30
    depends_on:
      examples:
        condition: service_completed_successfully

  postgres:
    build: &postgres
      context: ..
      dockerfile: docker/Dockerfile
      target: postgres
    environment:
      POSTGRES_PASSWORD: example-secret
    ports:
      - "127.0.0.1:${S3FILE_POSTGRES_PORT:-54320}:5432"
    volumes:
      - socket:/run/s3file
    healthcheck:
      # Over TCP, which opens only once the extension has been created.
      test: ["CMD", "pg_isready", "--host", "127.0.0.1"]
      interval: 2s
      retries: 30
    depends_on:
      sidecar:
        condition: service_healthy

  # Runs the example queries against the services above, and compares their results.
  tests:
    profiles: ["tests"]
    build: *postgres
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

volumes:
  socket:
