# The official PostgreSQL image, plus the Debian package. From the repository's root:
#   docker build -f docker/Dockerfile --build-arg POSTGRES=17 -t s3file .
#   docker build -f docker/Dockerfile --build-arg POSTGRES=17 --target package --output release .
ARG POSTGRES=17

FROM node:22-bookworm-slim AS node

# A package that is built on Debian 12 also suits later releases.
FROM postgres:${POSTGRES}-bookworm AS build
RUN apt-get update && apt-get install -y --no-install-recommends "postgresql-server-dev-$PG_MAJOR"
COPY --from=node /usr/local/ /usr/local/
WORKDIR /src
COPY . .
RUN PG_CONFIG="/usr/lib/postgresql/$PG_MAJOR/bin/pg_config" npm run package

FROM scratch AS package
COPY --from=build /src/release/ /

FROM postgres:${POSTGRES}-bookworm AS postgres
RUN --mount=from=package,target=/tmp/package \
    apt-get update && apt-get install -y --no-install-recommends /tmp/package/*.deb && rm -rf /var/lib/apt/lists/* && \
    ln -s "/usr/lib/postgresql-$PG_MAJOR-s3file" /opt/s3file && \
    echo 'CREATE EXTENSION s3file;' > /docker-entrypoint-initdb.d/s3file.sql
