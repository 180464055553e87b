#!/usr/bin/env bash
# Installs the Debian or Ubuntu packages that are missing from the groups named as arguments.
# With --list GROUP, it only prints that group, and with --missing GROUP... what it would install.
set -euo pipefail

# GCC 16 and CMake 4.4 are taken from PATH. This g++ is for nvcc, which needs an older one.
declare -A groups=(
  [build]="g++ ninja-build pkgconf libbz2-dev libcli11-dev libfmt-dev libhwy-dev libisal-dev
           liblzma-dev libsimdjson-dev liburiparser-dev libutf8proc-dev libzstd-dev nlohmann-json3-dev
           patchelf python3-venv"
  [package]="dpkg-dev"
  [python]="python3-dev"
  [test]="acl groff-base libgtest-dev libssl-dev redis-tools sqlite3 time zsh
          zstd"
  [trials]="debootstrap git python3-pip"
  [lint]="clang-format-22 clang-tidy-22 git python3-venv shellcheck"
  [fuzz]="clang-22 libclang-rt-22-dev"
)

if [[ ${1:-} == --list ]]; then
  xargs -n 1 <<<"${groups[$2]}"
  exit 0
fi

only_names=
if [[ ${1:-} == --missing ]]; then
  only_names=yes
  shift
fi

if ! command -v dpkg-query >/dev/null; then
  [[ -z $only_names ]] || exit 0
  echo "This is not Debian or Ubuntu, so nothing is installed; $0 --list GROUP says what is needed for: $*."
  exit 0
fi

missing=()
for group in "$@"; do
  for package in ${groups[$group]}; do
    status=$(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null || true)
    [[ $status == installed* ]] || missing+=("$package")
  done
done
((${#missing[@]} > 0)) || exit 0
if [[ -n $only_names ]]; then
  echo "${missing[*]}"
  exit 0
fi

echo "Installing missing packages with apt-get: ${missing[*]}"
as_root=(env DEBIAN_FRONTEND=noninteractive)
((EUID == 0)) || as_root=(sudo "${as_root[@]}")
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}"
