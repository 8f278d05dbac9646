# The start of every maintainer script. Packages for several PostgreSQL versions share the s3file
# command, as an alternative, and the unit that runs it. The highest version provides both.
set -e

unit=/usr/lib/systemd/system/s3file.service

provides_command() { [ "$(readlink -f /usr/bin/s3file)" = @HOME@/bin/s3file.js ]; }

reload_systemd() { [ ! -d /run/systemd/system ] || systemctl --system daemon-reload || true; }

service_do() { [ ! -d /run/systemd/system ] || deb-systemd-invoke "$1" s3file.service || true; }

# A copy rather than a second alternative: `systemctl enable` would follow a link, and keep one version's path.
place_unit() {
  provider=$(update-alternatives --query s3file | sed -n 's|^Value: \(.*\)/bin/s3file.js$|\1|p')
  install -m 0644 "${provider:-@HOME@}/deploy/s3file.service" "$unit"
  reload_systemd
}

# Prints "NAME OWNER SOCKET_FOLDER PORT DATA_FOLDER" for each cluster of this package's PostgreSQL.
clusters() {
  perl -MPgCommon -e 'for my $name (get_version_clusters(@MAJOR@)) {
    my %cluster = cluster_info(@MAJOR@, $name);
    print join(" ", $name, scalar getpwuid $cluster{owneruid}, @cluster{"socketdir", "port", "pgdata"}), "\n" }'
}
