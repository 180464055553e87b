#!/usr/bin/env bash
# Downloads the GPU bundle's peers into the directory that is given.
set -euo pipefail
directory=$1
# This release of RAFT carries cuCollections' headers, which later ones leave out.
peers="libraft-cu13==25.10.0 $(grep '^duckdb==' "$(dirname "$0")/../bench/peers/requirements.txt")"

[[ -f $directory/installed && $(<"$directory/installed") == "$peers" ]] && exit 0
echo "Downloading cuCollections and DuckDB into $directory"
rm -rf "$directory"
python3 -m venv "$directory/venv"
# shellcheck disable=SC2086
"$directory/venv/bin/pip" download --quiet --no-deps --only-binary :all: --python-version 3.12 --dest "$directory" $peers
python3 -m zipfile -e "$directory"/libraft*.whl "$directory"
echo "$peers" >"$directory/installed"
