# shellcheck shell=bash
# What the scripts share. Source it; it sets `root` and `cache` and changes no directory.

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
cache=${XDG_CACHE_HOME:-$HOME/.cache}/reviewfleet

# Progress goes to stderr, so that a script's stdout is only its result.
say() {
    printf '==> %s\n' "$*" >&2
}

die() {
    printf '%s: %s\n' "${0##*/}" "$*" >&2
    exit 1
}

# A short name for a file's content, so that an edit makes a new cache entry.
digest() {
    sha256sum <"$1" | cut -c1-12
}

# wait_until SECONDS COMMAND...: fails if COMMAND has not succeeded by then.
wait_until() {
    local deadline=$((SECONDS + $1))
    shift
    until "$@"; do
        ((SECONDS < deadline)) || return 1
        sleep 0.1
    done
}

# install_packages LIST...: installs what is missing of the lists in scripts/packages/.
install_packages() {
    local package missing=() as_root=()
    for package in $(cd "$root/scripts/packages" && sed 's/#.*//' "$@" | sort -u); do
        dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed || missing+=("$package")
    done
    ((${#missing[@]})) || return 0

    command -v apt-get >/dev/null ||
        die "these scripts install with apt-get; elsewhere, install the equivalents of scripts/packages/ and run cmake"
    if ((EUID != 0)); then
        command -v sudo >/dev/null || die "ask an administrator to install: ${missing[*]}"
        as_root=(sudo)
    fi
    say "Installing ${missing[*]}"
    "${as_root[@]}" "$root/scripts/lib/apt-install" "${missing[@]}" >&2
}

# Puts a virtual environment with tests/requirements.txt first on PATH.
use_python_tools() {
    local requirements=$root/tests/requirements.txt venv
    venv=$cache/python-$(digest "$requirements")
    mkdir -p "$cache"
    (
        flock 9
        [[ -e $venv/complete ]] && exit
        say "Installing the Python test tools in $venv"
        python3 -m venv --clear "$venv"
        "$venv/bin/pip" install --quiet --requirement "$requirements" >&2
        touch "$venv/complete"
    ) 9>"$venv.lock"
    PATH=$venv/bin:$PATH
}

# build_in DIR [CMAKE_OPTION...]
build_in() {
    local dir=$1
    shift
    say "Building in $dir"
    cmake -S "$root" -B "$dir" -G Ninja --log-level=WARNING "$@" >&2
    cmake --build "$dir" >&2
}
