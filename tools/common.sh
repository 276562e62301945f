# Shell functions for ./dev and .ci/run, which source this file at the top of the checkout.

export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

# Enough to configure any preset.
base_packages=(g++ cmake ninja-build libboost1.81-dev libboost-context1.81-dev libboost-test1.81-dev
               libsqlite3-dev relacy-dev)

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Installs those of the named Debian packages that are missing. Never removes one.
need() {
    if ! command -v apt-get >/dev/null; then
        echo "This needs your system's equivalents of these Debian packages: $*" >&2
        return
    fi
    local package missing=()
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    echo "Installing ${missing[*]}" >&2
    as_root apt-get update -qq >&2
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-remove --no-install-recommends "${missing[@]}" >&2
}

# Puts promtool in PATH. Its Debian package is only unpacked, since installing it would start a server.
need_promtool() {
    local folder=$PWD/build/env/prometheus
    PATH=$PATH:$folder/usr/bin
    if command -v promtool >/dev/null; then return; fi
    if ! command -v apt-get >/dev/null; then
        echo "The tests of the metrics need Prometheus's promtool" >&2
        return
    fi
    as_root apt-get update -qq >&2
    mkdir -p "$folder"
    (cd "$folder" && apt-get download -qq prometheus && dpkg-deb -x prometheus_*.deb .) >&2
}

# conda_environment NAME PACKAGE...: installs conda-forge packages in build/env/NAME, once.
conda_environment() {
    local prefix=$PWD/build/env/$1
    shift
    [[ -d $prefix ]] || micromamba create -y -q -p "$prefix" --override-channels -c conda-forge "$@" >&2
}

# configure PRESET
configure() {
    need "${base_packages[@]}"
    cmake --preset "$1" >/dev/null
}

# build PRESET TARGET...: reports on stderr, so that stdout holds only what the program prints.
build() {
    local preset=$1
    shift
    configure "$preset"
    cmake --build "build/$preset" --target "$@" >&2
}

# run_tests PRESET [CTEST_OPTION...]
run_tests() {
    local preset=$1
    shift
    need_promtool
    build "$preset" tests
    ctest --test-dir "build/$preset" --output-on-failure --no-tests=error "$@"
}
