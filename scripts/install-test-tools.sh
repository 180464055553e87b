#!/usr/bin/env bash
# Installs the Python packages that the tests need, in the directory that is given.
set -euo pipefail
directory=$1
requirements=$(dirname "$0")/../tests/requirements.txt

cmp -s "$requirements" "$directory/requirements.txt" && exit 0
echo "Installing the tests' Python packages into $directory"
python3 -m venv "$directory"
"$directory/bin/pip" install --quiet --only-binary :all: --requirement "$requirements"
cp "$requirements" "$directory/requirements.txt"
