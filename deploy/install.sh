#!/bin/sh
# Installs, upgrades or removes the edgewatch service on Raspberry Pi OS and Debian.
set -eu

usage() {
    cat <<END
Usage: $0 [install | remove | purge] [--root DIR]

  install     Install this checkout, or upgrade to it, and start the service (the default)
  remove      Remove the service, and keep its settings and what it has learned
  purge       Remove those too
  --root DIR  Put every file under DIR, and leave apt and systemd alone: a trial without root

Example: sudo $0
END
}

fail() {
    echo "install.sh: $1" >&2
    exit "${2:-1}"
}

action=install root=
while [ $# -gt 0 ]; do
    case $1 in
        install | remove | purge) action=$1 ;;
        --root)
            [ -d "${2:-}" ] || fail "--root needs a directory that exists" 2
            root=$(realpath "$2")
            shift
            ;;
        -h | --help) usage && exit ;;
        *) fail "unknown argument '$1'; see $0 --help" 2 ;;
    esac
    shift
done
[ -n "$root" ] || [ "$(id -u)" = 0 ] || fail "this needs root; run it with sudo" 2
[ -n "$root" ] || [ -d /run/systemd/system ] || fail "systemd is not running here; use 'edgewatch run' instead"

checkout=$(dirname "$(dirname "$(realpath "$0")")")
home=$root/opt/edgewatch
settings=$root/etc/edgewatch
state=$root/var/lib/edgewatch
unit=$root/etc/systemd/system/edgewatch.service
command=$root/usr/local/bin/edgewatch
# The system's Python: the service cannot see one in a home directory.
python=${PYTHON:-/usr/bin/python3}
umask 022

on_host() {
    [ -n "$root" ] || "$@"
}

# Builds a release beside the running one, so that a failure changes nothing.
build() {
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
        fail "edgewatch needs Python 3.11, as in Debian 12 and Raspberry Pi OS Bookworm; upgrade the system"
    packages='' shared=''
    "$python" -c 'import ensurepip' 2>/dev/null || packages=python3-venv
    if [ "$(getconf LONG_BIT)" = 32 ]; then # PyPI has no NumPy for 32-bit ARM
        packages="$packages python3-numpy libopenblas0" shared=--system-site-packages
    fi
    if [ -n "$packages" ]; then
        on_host apt-get update
        # shellcheck disable=SC2086 # a list of words
        on_host apt-get install -y --no-install-recommends $packages
    fi

    mkdir -p "$home"
    release=$(mktemp -d "$home/release-XXXXXX")
    trap 'rm -rf "$release"' EXIT
    trap 'exit 1' HUP INT TERM
    chmod 755 "$release"
    "$python" -m venv ${shared:+"$shared"} "$release" || fail "cannot make a virtual environment; install python3-venv"
    "$release/bin/python" -m pip install --quiet --disable-pip-version-check --prefer-binary "${checkout}[sparkplug]" ||
        fail "pip could not install edgewatch, so nothing was changed; check the network and the free space"
    "$release/bin/python" -c 'import edgewatch.service.daemon' || fail "the new release does not load, so nothing was changed"
    cp -R "$checkout/docs" "$release/docs"
    trap - EXIT
}

write_settings() {
    mkdir -p "$settings"
    [ -e "$settings/mqtt-password" ] || install -m 600 /dev/null "$settings/mqtt-password"
    [ -e "$settings/notify-urls" ] || install -m 600 /dev/null "$settings/notify-urls"
    [ -e "$settings/edgewatch.toml" ] || cat >"$settings/edgewatch.toml" <<END
# All settings are in /opt/edgewatch/current/docs/settings.md. After a change: systemctl restart edgewatch
# Notification URLs are secrets, and go into /etc/edgewatch/notify-urls, one on each line.

# broker = "mqtt://localhost:1883"
# topics = ["#"]
# username = "gateway1"
# password_file = "/etc/edgewatch/mqtt-password"
END
}

# Gives a service that has no model yet the one that `edgewatch learn` has left for the user.
pass_on_learned() {
    user_home=$(getent passwd "${SUDO_USER:-}" | cut -d: -f6)
    learned=${user_home:-${HOME:-}}/.local/state/edgewatch/learned.state
    [ -f "$learned" ] && [ -d "$state" ] || return 0
    install -m 600 -o "$(stat -Lc %u "$state")" -g "$(stat -Lc %g "$state")" "$learned" "$state/learned.new"
    mv -T "$state/learned.new" "$state/learned.state"
    echo "The service takes over what was learned in $learned."
}

install_release() {
    had_model=
    [ ! -e "$state/model.state" ] || had_model=yes
    build
    write_settings
    sync -f "$release" # a power cut must not leave 'current' pointing at half-written files
    ln -sfn "$(basename "$release")" "$home/next"
    mv -T "$home/next" "$home/current"
    mkdir -p "$(dirname "$command")"
    ln -sfn "$home/current/bin/edgewatch" "$command"
    install -D -m 644 "$checkout/systemd/edgewatch.service" "$unit"
    on_host systemctl daemon-reload
    on_host systemctl enable --quiet edgewatch
    on_host systemctl restart edgewatch || fail "the service did not start; see why with: journalctl -u edgewatch"
    [ -n "$had_model" ] || pass_on_learned
    find "$home" -maxdepth 1 -name 'release-*' ! -name "$(basename "$release")" -exec rm -rf {} +
    on_host grep -qsw memory /sys/fs/cgroup/cgroup.controllers ||
        echo "This kernel does not enforce the memory cap. On a Pi, add cgroup_enable=memory to cmdline.txt." >&2
    echo "edgewatch is installed. Its settings are in $settings/edgewatch.toml. Try: edgewatch status"
}

remove_service() {
    [ ! -e "$unit" ] || on_host systemctl disable --quiet --now edgewatch
    rm -rf "$home" "$unit" "$command"
    on_host systemctl daemon-reload
}

case $action in
    install) install_release ;;
    remove)
        remove_service
        echo "edgewatch is removed. $settings and $root/var/lib/edgewatch are kept."
        ;;
    purge)
        remove_service
        rm -rf "$settings" "$unit.d" "$root/var/lib/edgewatch" "$root/var/lib/private/edgewatch"
        echo "edgewatch is removed, with its settings and what it had learned."
        ;;
esac
