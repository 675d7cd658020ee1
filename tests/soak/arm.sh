#!/bin/sh
# Runs the core's tests on 64-bit and 32-bit ARM under qemu, and opens there a state that this machine saved.
# Usage: [ARCHITECTURES=armhf] tests/soak/arm.sh [pytest arguments]
# It needs Debian, qemu-user-static and .venv, and no root.
set -eu
cd "$(dirname "$0")/../.."
version=$(/usr/bin/python3 -c 'import sys; print("%d.%d" % sys.version_info[:2])')

install() {
    mkdir -p "$work/lists/partial" "$work/cache/archives/partial" "$work/root"
    : >"$work/status"
    for job in update "install -y --download-only --no-install-recommends python$version libstdc++6 $packages"; do
        # shellcheck disable=SC2086 # a list of words
        apt-get -qq -o APT::Architecture="$architecture" -o APT::Architectures="$architecture" \
            -o Debug::NoLocking=1 -o APT::Sandbox::User="$(id -un)" -o Dir::State::lists="$work/lists" \
            -o Dir::State::status="$work/status" -o Dir::Cache="$work/cache" $job
    done
    for package in "$work"/cache/archives/*.deb; do dpkg -x "$package" "$work/root"; done
    [ -e "$work/root/lib" ] || ln -s usr/lib "$work/root/lib"
    # shellcheck disable=SC2086 # a list of words
    .venv/bin/pip install --quiet --target "$work/wheels" --only-binary=:all: --python-version "$version" \
        --platform "manylinux_2_28_$machine" --platform "manylinux2014_$machine" \
        orjson paho-mqtt prometheus-client 'typer<0.29' protobuf pytest \
        charset-normalizer python-dateutil $wheels
    touch "$work/ready"
}

arm() {
    # Debian's BLAS and LAPACK are found through links that only a real installation makes.
    libraries=$work/root/usr/lib/arm-linux-gnueabihf
    OPENBLAS_NUM_THREADS=1 PYTHONPATH="agent:$work/wheels" "$qemu" -cpu "$cpu" -L "$work/root" \
        -E LD_LIBRARY_PATH="$libraries/blas:$libraries/lapack" "$work/root/usr/bin/python$version" "$@"
}

for architecture in ${ARCHITECTURES:-arm64 armhf}; do
    work=${ARM_DIR:-${TMPDIR:-/tmp}/edgewatch-arm-$(id -u)}/$architecture
    tests="tests/detect tests/pipeline tests/state/test_codec.py tests/test_events.py tests/service/test_wire.py"
    if [ "$architecture" = arm64 ]; then
        qemu=qemu-aarch64-static cpu=cortex-a72 machine=aarch64 packages='' wheels='numpy scikit-learn'
        tests="tests/graph $tests"
    else # There is no wheel of NumPy for it, nor of scikit-learn, which the graph's tests compare with.
        qemu=qemu-arm-static cpu=cortex-a7 machine=armv7l packages=python3-numpy wheels=''
    fi
    [ -e "$work/ready" ] || install
    .venv/bin/python -m tests.soak.handover save "$work/state"
    arm -m tests.soak.handover open "$work/state"
    [ $# -eq 0 ] || tests=''
    # One test starts a process, which would leave qemu, and one takes many minutes in it.
    # shellcheck disable=SC2086 # a list of words
    arm -m pytest -q -p no:cacheprovider -k "not opens_no_socket and not 100_000" $tests "$@"
done
