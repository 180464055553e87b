#!/usr/bin/env bash
# Tries keysieve as a new user would, outside the checkout; docs/install.md lists the trials.
# Usage: run.sh PACKAGES [TRIAL...], where the directory PACKAGES has the .deb, the tarball and the wheel.
set -euo pipefail
shopt -s inherit_errexit

trials=$(realpath "$(dirname "$0")")
# shellcheck source=tests/trials/checks.sh
source "$trials/checks.sh"
# shellcheck source=tests/trials/on_this_machine.sh
source "$trials/on_this_machine.sh"
# shellcheck source=tests/trials/in_bare_debian.sh
source "$trials/in_bare_debian.sh"

(($# > 0)) || fail "usage: run.sh PACKAGES [TRIAL...]"
checkout=$(realpath "$trials/../..")
version=$(sed -n 's/^project(keysieve VERSION \([^ ]*\).*/\1/p' "$checkout/CMakeLists.txt")
deb=$(realpath "$1/keysieve_${version}_$(dpkg --print-architecture).deb")
tarball=$(realpath "$1/keysieve-$version-linux-$(uname -m).tar.gz")
packages=$(realpath "$1")
parquet=$checkout/tests/golden/keys.parquet
shift
(($# > 0)) || set -- tarball deb wheel pip clone fetch_content bare_packages bare_wheel bare_consumer bare_readme arm64
for name; do
  declare -F "try_$name" >/dev/null || fail "there is no trial named $name"
done

if [[ -n ${TRIALS_FOLDER:-} ]]; then
  work=$(realpath "$TRIALS_FOLDER")
else
  work=$(realpath "$(mktemp -d)")
  trap 'rm -rf --one-file-system "$work"' EXIT
fi

for name; do
  echo "== $name"
  SECONDS=0
  mkdir -p "$work/$name"
  cd "$work/$name"
  "try_$name"
  echo "== $name passed in $SECONDS s"
done
