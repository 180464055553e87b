#!/usr/bin/env bash
# Leaves Apache's Arrow and Parquet libraries, headers and licences in a directory. They come from the
# pyarrow wheel that pyproject.toml pins, or from an installed copy if its directory is given too.
set -euo pipefail
directory=$1
pin=$(grep -o 'pyarrow==[0-9.]*' "$(dirname "$0")/../pyproject.toml")

[[ -f $directory/$pin ]] && exit 0
rm -rf "$directory"
mkdir -p "$directory/lib"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
if [[ $# == 1 ]]; then
  echo "Taking Apache's Parquet library from $pin"
  python3 -m venv "$work/tools"
  "$work/tools/bin/pip" install --quiet --disable-pip-version-check --only-binary :all: --no-deps --no-compile \
    --target "$work" "$pin"
fi
package=${2:-$work/pyarrow}

cp -r "$package/include" "$package"-*.dist-info/licenses "$directory"
# Under names of our own, they never stand in for those of a pyarrow in the same process.
for name in arrow parquet; do
  library=$directory/lib/libkeysieve_apache_$name.so
  install -m 644 "$package/lib$name".so.* "$library"
  patchelf --set-soname "${library##*/}" "$library"
done
patchelf --replace-needed "$(basename "$package"/libarrow.so.*)" libkeysieve_apache_arrow.so "$library"
touch "$directory/$pin"
