#!/bin/sh
# Runs the core's tests on 64-bit ARM under qemu, and opens there a state that this machine saved.
# Usage: tests/soak/arm.sh [pytest arguments]. It needs Debian, qemu-user-static and .venv, and no root.
set -eu
cd "$(dirname "$0")/../.."
work=${ARM_DIR:-${TMPDIR:-/tmp}/edgewatch-arm-$(id -u)}
version=$(/usr/bin/python3 -c 'import sys; print("%d.%d" % sys.version_info[:2])')

if [ ! -e "$work/ready" ]; then
    mkdir -p "$work/lists/partial" "$work/cache/archives/partial" "$work/root"
    : >"$work/status"
    for job in update "install -y --download-only --no-install-recommends python$version libstdc++6"; do
        # shellcheck disable=SC2086 # a list of words
        apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Debug::NoLocking=1 \
            -o APT::Sandbox::User="$(id -un)" -o Dir::State::lists="$work/lists" \
            -o Dir::State::status="$work/status" -o Dir::Cache="$work/cache" $job
    done
    for package in "$work"/cache/archives/*.deb; do dpkg -x "$package" "$work/root"; done
    [ -e "$work/root/lib" ] || ln -s usr/lib "$work/root/lib"
    .venv/bin/pip install --quiet --target "$work/wheels" --only-binary=:all: --python-version "$version" \
        --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 \
        numpy orjson paho-mqtt prometheus-client 'typer<0.29' protobuf pytest scikit-learn
    touch "$work/ready"
fi

arm() {
    OPENBLAS_NUM_THREADS=1 PYTHONPATH="agent:$work/wheels" \
        qemu-aarch64-static -cpu cortex-a72 -L "$work/root" "$work/root/usr/bin/python$version" "$@"
}

.venv/bin/python -m tests.soak.handover save "$work/state"
arm -m tests.soak.handover open "$work/state"
[ $# -gt 0 ] || set -- tests/graph tests/detect tests/pipeline tests/service/test_codec.py tests/service/test_wire.py
# One test starts a process, which would leave qemu, and one takes many minutes in it.
arm -m pytest -q -p no:cacheprovider -k "not opens_no_socket and not 100_000" "$@"
