# shellcheck shell=bash disable=SC2016
# What an administrator does with the packages. scripts/check-package runs each scenario in a throwaway root,
# with its inputs in /check and an S3 server on port 9000.
set -Eeuo pipefail
trap 'tail -n 15 /var/log/postgresql/*-check.log 2>/dev/null; echo "line $LINENO failed: $BASH_COMMAND" >&2' ERR
cd /

store=(AWS_ACCESS_KEY_ID=example AWS_SECRET_ACCESS_KEY=example-secret AWS_REGION=us-east-1
  AWS_ENDPOINT_URL=http://127.0.0.1:9000 AWS_EC2_METADATA_DISABLED=true S3FILE_LOG_LEVEL=warn)
version=$(dpkg-deb --field /check/postgresql-15-s3file_*.deb Version)
total="SELECT sum(total) FROM s3file.read('s3://mybucket/shop/orders/')"
export PGCLUSTER=15/check

fail() { echo "line ${BASH_LINENO[-3]}: $*" >&2; exit 1; }
same() { [ "$1" = "$2" ] || fail "expected '$2', but got '$1'"; }
holds() { [[ $1 == *"$2"* ]] || fail "expected '$2' in: $1"; }
# refused TEXT COMMAND...
refused() {
  local output
  if output=$("${@:2}" 2>&1); then fail "this should have failed: ${*:2}"; fi
  holds "$output" "$1"
}
eventually() { timeout 60 bash -c "until $1; do sleep 0.1; done 2>/dev/null"; }

psql() { runuser -u postgres -- psql -Xq -v ON_ERROR_STOP=1 "$@"; }
value() { psql -At -c "$1"; }
apt() { apt-get -qq -y -oDpkg::Use-Pty=false "$@"; }

# The processes that run a package's Node.
sidecars() { find /proc/[0-9]*/exe -lname '/usr/lib/postgresql-*-s3file/node*' 2>/dev/null | cut -d/ -f3 || true; }

sidecars_become() { eventually "[ \$(sidecars | wc -l) = $1 ]"; }
export -f sidecars

start_server() {
  pg_createcluster "$1" check -- --no-sync >/dev/null
  # pg_ctlcluster gives the server no variables but these.
  printf '%s\n' "${store[@]}" | sed "s/=\(.*\)/ = '\1'/" >>"/etc/postgresql/$1/check/environment"
  pg_ctlcluster "$1" check start
  eventually ': </dev/tcp/127.0.0.1/9000'
}

# Does what systemd would with this unit, and sets $service to the process.
start_service() {
  local command
  id s3file &>/dev/null || useradd --system --groups postgres s3file
  install -d -o s3file /run/s3file
  read -ra command < <(sed -n 's/^ExecStart=//p' "$1")
  # shellcheck disable=SC2046 # a word for each variable
  env $(cat /etc/s3file/environment) setpriv --reuid s3file --regid s3file --init-groups "${command[@]}" &
  service=$!
  eventually '[ "$(stat -c %G%a /run/s3file/s3file.sock)" = postgres660 ]'
}

stop_service() {
  kill "$service"
  wait "$service"
}

# Fails if anything with our name is left, but for the paths given.
nothing_left() {
  sidecars_become 0
  same "$(find / \( -path /proc -o -path /dev -o -path /check \) -prune -o -iname '*s3file*' -print | sort | xargs)" "$*"
}

install_and_purge() {
  start_server 15
  local started first cluster_unit
  started=$(value 'SELECT pg_postmaster_start_time()')

  echo '-- The two lines'
  apt install ./check/postgresql-15-s3file_*.deb
  holds "$(psql -c 'CREATE EXTENSION s3file' -c "SELECT * FROM s3file.read('s3://mybucket/shop/orders/')")" 2024-06-03
  same "$(type -P node nodejs npm cc gcc make || true)" ''
  psql -a </check/examples.sql | diff /check/examples.out -
  same "$(dpkg --verify postgresql-15-s3file)" ''

  echo '-- The command has every module that it needs'
  same "$(s3file --version)" "$version"
  (cd /usr/lib/postgresql-15-s3file && ./node --input-type=module -e '
    import { readFileSync } from "node:fs";
    for (const name of Object.keys(JSON.parse(readFileSync("package.json")).dependencies)) await import(name);')

  echo '-- Keys in a file, as docs/deployment.md has them'
  local keys=/etc/postgresql/15/check/s3file.env
  install -o postgres -m 0600 <(echo AWS_SECRET_ACCESS_KEY=wrong) $keys
  pg_conftool 15 check set s3file.builtin_environment_file $keys
  pg_ctlcluster 15 check reload
  sidecars_become 0
  refused SignatureDoesNotMatch value "$total"
  pg_conftool 15 check remove s3file.builtin_environment_file
  rm $keys
  pg_ctlcluster 15 check reload
  sidecars_become 0
  same "$(value "$total")" 462.65

  echo '-- Installing again replaces the running sidecar'
  first=$(sidecars)
  same "$(wc -w <<<"$first")" 1
  apt install --reinstall /check/postgresql-15-s3file_*.deb
  eventually "[ ! -e /proc/$first/exe ]"
  same "$(value "$total")" 462.65
  same "$(readlink "/proc/$(sidecars)/exe")" /usr/lib/postgresql-15-s3file/node

  echo '-- The unit is sound, is disabled, and comes before the clusters'
  refused disabled systemctl is-enabled s3file
  same "$(systemd-analyze verify s3file.service 2>&1)" ''
  cluster_unit=$(SYSTEMD_LOG_LEVEL=debug systemd-analyze verify postgresql@15-check.service 2>&1)
  holds "$cluster_unit" 'After: s3file.service'
  holds "$cluster_unit" 'OOMPolicy: continue'

  echo '-- Removal is refused while a database has the extension'
  psql -c "CREATE DATABASE \"it's = odd\""
  PGDATABASE="it's = odd" psql -c 'CREATE EXTENSION s3file'
  refused "database it's = odd in cluster 15/check" apt remove postgresql-15-s3file
  same "$(dpkg-query -Wf '${db:Status-Status}' postgresql-15-s3file)" installed
  same "$(value "$total")" 462.65
  psql -c "DROP DATABASE \"it's = odd\"" -c 'CREATE TABLE plain (id int)'

  echo '-- A forced removal breaks DDL, until the package is back'
  S3FILE_FORCE_REMOVE=yes apt remove postgresql-15-s3file
  sidecars_become 0
  psql -c 'INSERT INTO plain SELECT count(*) FROM plain'
  for statement in 'ALTER TABLE plain ADD name text' 'CREATE VIEW seen AS TABLE plain' 'GRANT ALL ON plain TO PUBLIC'; do
    refused 'could not access file "$libdir/s3file"' psql -c "$statement"
  done
  apt install /check/postgresql-15-s3file_*.deb
  psql -c 'ALTER TABLE plain ADD name text'
  same "$(value "$total")" 462.65

  echo '-- Removal is refused while sessions preload the library'
  psql -c 'DROP EXTENSION s3file CASCADE'
  for holder in SYSTEM 'DATABASE postgres'; do
    psql -c "ALTER $holder SET session_preload_libraries = auto_explain, s3file"
    refused 'session_preload_libraries in cluster 15/check' apt remove postgresql-15-s3file
    psql -c "ALTER $holder RESET session_preload_libraries"
  done

  echo '-- Purging'
  apt purge postgresql-15-s3file
  nothing_left
  same "$(value 'SELECT pg_postmaster_start_time()')" "$started"
  same "$(grep -cE 'terminated by signal|reinitializing' /var/log/postgresql/postgresql-15-check.log || true)" 0
}

upgrade_from_npm() {
  start_server 15
  echo '-- 0.1.0, laid out as by `npm install --global` under either prefix, and by `s3file install`'
  install -D /check/node /usr/local/bin/node
  for prefix in /usr /usr/local; do
    mkdir -p "$prefix/lib/node_modules/s3file"
    mount --bind /check/release-0.1.0 "$prefix/lib/node_modules/s3file"
    ln -s ../lib/node_modules/s3file/bin/s3file.js "$prefix/bin/s3file"
  done
  cp -r /check/extension-0.1.0/usr /
  install -d /etc/s3file
  printf '%s\n' "${store[@]}" >/etc/s3file/environment
  cp /usr/lib/node_modules/s3file/deploy/s3file.service /etc/systemd/system/
  systemctl enable s3file
  start_service /etc/systemd/system/s3file.service

  local ingest="SELECT count(*) FROM s3file.ingest('orders', 's3://mybucket/shop/orders/**/*.csv')"
  local stored='SELECT (SELECT json_agg(t) FROM seen t), (SELECT json_agg(t) FROM customers t)' before
  psql <<'END'
CREATE EXTENSION s3file;
CREATE VIEW seen AS SELECT * FROM s3file.csv_load('s3://mybucket/data.csv');
CREATE SERVER lake FOREIGN DATA WRAPPER s3file OPTIONS (scope 's3://mybucket/shop/');
CREATE FOREIGN TABLE customers () SERVER lake OPTIONS (path 's3://mybucket/shop/customers.jsonl');
CREATE TABLE orders (id bigint PRIMARY KEY, customer_id bigint, total numeric, day date);
END
  same "$(value "SELECT extversion FROM pg_extension WHERE extname = 's3file'")" 0.1.0
  same "$(value "$ingest")" 3
  before=$(value "$stored")

  echo '-- The package goes over all of it, and points out the command that hides its own'
  holds "$(apt install /check/postgresql-15-s3file_*.deb 2>&1)" '/usr/local/bin/s3file comes before'
  same "$(/usr/bin/s3file --version)" "$version"

  echo '-- A late `npm uninstall` takes the command with it, which can be mended'
  rm /usr/local/bin/{s3file,node}
  umount /usr/{,local/}lib/node_modules/s3file
  rm -r /usr/{,local/}lib/node_modules /usr/bin/s3file
  dpkg-reconfigure postgresql-15-s3file

  echo '-- With its own sidecar stopped, the server starts no other'
  stop_service
  refused sidecar value "$stored"
  same "$(sidecars)" ''

  echo "-- The old unit runs the package's command"
  start_service /etc/systemd/system/s3file.service
  same "$(value "$stored")" "$before"
  psql -c 'ALTER EXTENSION s3file UPDATE'
  same "$(value "SELECT extversion FROM pg_extension WHERE extname = 's3file'")" "$version"
  same "$(value "$stored")" "$before"
  same "$(value "$ingest")" 0
  same "$(sidecars)" "$service"

  echo "-- So does the package's unit"
  stop_service
  rm /etc/systemd/system/s3file.service
  systemctl reenable s3file
  start_service /usr/lib/systemd/system/s3file.service
  same "$(value "$total")" 462.65
  stop_service

  echo '-- The built-in sidecar takes over when it is told to'
  psql -c "LOAD 's3file'" -c "ALTER SYSTEM SET s3file.sidecar_url = 'builtin'" -c 'SELECT pg_reload_conf()'
  eventually "runuser -u postgres -- psql -XAtc 'SHOW s3file.sidecar_url' | grep -qx builtin"
  same "$(value "$stored")" "$before"

  echo "-- Purging leaves only the administrator's settings"
  psql -c 'DROP EXTENSION s3file CASCADE'
  apt purge postgresql-15-s3file
  rmdir /run/s3file
  nothing_left /etc/s3file
}

two_versions() {
  start_server 15
  start_server 17
  apt install /check/postgresql-{15,17}-s3file_*.deb
  for PGCLUSTER in 15/check 17/check; do
    psql -c 'CREATE EXTENSION s3file'
    same "$(value "$total")" 462.65
  done
  same "$(sidecars | wc -l)" 2
  same "$(readlink -f /usr/bin/s3file)" /usr/lib/postgresql-17-s3file/bin/s3file.js

  echo '-- The sandbox runs from the package, since this root has a compiler'
  PG_CONFIG=/usr/lib/postgresql/17/bin/pg_config COPT=-Werror s3file sandbox | diff /check/examples.out -

  echo '-- The one that stays takes over the command and the unit'
  psql -c 'DROP EXTENSION s3file'
  holds "$(apt purge postgresql-17-s3file 2>&1)" 'could not ask cluster 17/main'
  same "$(readlink -f /usr/bin/s3file)" /usr/lib/postgresql-15-s3file/bin/s3file.js
  same "$(s3file --version)" "$version"
  grep -q ^ExecStart= /usr/lib/systemd/system/s3file.service
  PGCLUSTER=15/check
  same "$(value "$total")" 462.65
  sidecars_become 1
}

"$@"
