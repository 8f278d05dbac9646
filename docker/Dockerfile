# Two images, built from the repository's root: `--target sidecar` and `--target postgres`.
ARG POSTGRES=17

FROM node:22-bookworm-slim AS package
WORKDIR /opt/s3file
COPY . .
RUN npm ci && npm prune --omit=dev --ignore-scripts

FROM node:22-bookworm-slim AS sidecar
COPY --from=package /opt/s3file /opt/s3file
RUN ln -s /opt/s3file/bin/s3file.js /usr/local/bin/s3file && install -d -o node /run/s3file
USER node
ENTRYPOINT ["s3file"]
# 999 is the group postgres in the official PostgreSQL images. Run the container with `--group-add 999`.
CMD ["serve", "--socket", "/run/s3file/s3file.sock", "--socket-group", "999"]

FROM postgres:${POSTGRES}-bookworm AS extension
RUN apt-get update && apt-get install -y --no-install-recommends \
    "postgresql-server-dev-$PG_MAJOR" libcurl4-openssl-dev libicu-dev libc6-dev gcc make
COPY --from=package /usr/local/bin/node /usr/local/bin/node
COPY --from=package /opt/s3file /opt/s3file
RUN node /opt/s3file/bin/s3file.js install --destdir /out

FROM postgres:${POSTGRES}-bookworm AS postgres
RUN apt-get update && apt-get install -y --no-install-recommends libcurl4 && rm -rf /var/lib/apt/lists/*
COPY --from=extension /out/ /
RUN echo 'CREATE EXTENSION s3file;' > /docker-entrypoint-initdb.d/s3file.sql
