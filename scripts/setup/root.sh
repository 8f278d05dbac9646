# shellcheck shell=bash
# Minimal Debian roots, kept under $S3FILE_ROOTS, for scripts/with-postgres and scripts/check-package.

roots=${S3FILE_ROOTS:-/var/cache/s3file}

# Installs the packages named after the program, unless that is on the PATH.
provide_program() {
  command -v "$1" >/dev/null && return
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -q -oDPkg::Lock::Timeout=300)
  # One unreachable source fails the update, while the packages may well be in another.
  "${apt[@]}" update || true
  "${apt[@]}" install -y --no-install-recommends "${@:2}"
}

# debian_mirror LABEL: where this machine gets that archive, if it does.
debian_mirror() {
  # shellcheck disable=SC2016 # apt expands it
  apt-get indextargets --format '$(REPO_URI)' "Label: $1" | sed -n 1p
}

# provide_root ROOT RELEASE [COMMAND...]: makes the root unless it exists. COMMAND finishes a new one.
provide_root() {
  local root=$1 release=$2
  mkdir -p "$(dirname "$root")"
  (
    flock 9
    [ ! -e "$root/.complete" ] || exit 0
    provide_program debootstrap debootstrap debian-archive-keyring
    rm -rf --one-file-system "$root"
    # Every release is set up by the script named sid, and an older debootstrap knows no newer name.
    unshare --mount debootstrap --variant=minbase "$release" "$root" "$(debian_mirror Debian)" /usr/share/debootstrap/scripts/sid
    # Packages installed in the root must start no services.
    printf '#!/bin/sh\nexit 101\n' >"$root/usr/sbin/policy-rc.d"
    chmod +x "$root/usr/sbin/policy-rc.d"
    "${@:3}"
    touch "$root/.complete"
  ) 9>"$root.lock" >&2
}

# Gives a root this machine's devices, processes and name lookups. Call it in a mount namespace of your own.
connect_root() {
  cp /etc/hosts /etc/resolv.conf "$1/etc/"
  mount --rbind /dev "$1/dev"
  mount --rbind /proc "$1/proc"
}
