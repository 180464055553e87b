#!/usr/bin/env bash
# Installs the peers that are missing, builds, and runs run.py with the given arguments.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
build=$root/build
if [[ ${1-} == --build ]]; then build=$(realpath -m "$2"); fi
venv=$build/venv

say() { echo "bench: $*" >&2; }

install_debian_packages() {
  local missing=() pair as_root=()
  for pair in /usr/bin/time:time bloom:golang-github-dcso-bloom-cli igzip:isal zstd:zstd \
    gawk:gawk redis-server:redis-server redis-cli:redis-tools sqlite3:sqlite3; do
    command -v "${pair%%:*}" >/dev/null || missing+=("${pair#*:}")
  done
  python3 -c 'import ensurepip' 2>/dev/null || missing+=(python3-venv)
  ((${#missing[@]})) || return 0
  say "installing ${missing[*]}"
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq &&
    "${as_root[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

install_python_packages() {
  cmp -s "$root/bench/peers/requirements.txt" "$venv/bench-requirements.txt" && return
  say "installing the peers in $venv"
  python3 -m venv "$venv"
  "$venv/bin/pip" install -q -r "$root/bench/peers/requirements.txt"
  cp "$root/bench/peers/requirements.txt" "$venv/bench-requirements.txt"
}

install_boost() {
  [[ -d $build/boost/include ]] && return
  command -v micromamba >/dev/null || return
  say "installing Boost's headers in $build/boost"
  micromamba create -q -y -p "$build/boost" -c conda-forge libboost-headers
}

{
  install_debian_packages || say "some packages are missing, so their peers will fail"
  install_python_packages
  install_boost || say "leaving out Boost.Bloom, which is installed with micromamba"
  cmake -S "$root" -B "$build" -DKEYSIEVE_TESTS=ON
  cmake --build "$build" --parallel "$(nproc)" --target bench_programs
} >&2
exec "$venv/bin/python" "$root/bench/harness/run.py" "$@"
