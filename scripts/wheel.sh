#!/usr/bin/env bash
# Leaves one wheel in the directory BUILD, with the libraries that other machines may lack.
set -euo pipefail
build=$(realpath -m "$1")
shift
root=$(realpath "$(dirname "$0")/..")
tools=$build/wheel/tools

if [[ ! -x $tools/bin/auditwheel ]]; then
  echo "Installing the wheel's build tools into $tools"
  # Debian's patchelf is too old for auditwheel.
  python3 -m venv "$tools"
  python3 -c 'import sys, tomllib; print(*tomllib.load(sys.stdin.buffer)["build-system"]["requires"])' \
    <"$root/pyproject.toml" | xargs "$tools/bin/pip" install --quiet auditwheel==6.8.2 patchelf==0.19.3.0 build
fi
rm -rf "$build"/wheel/plain "$build"/keysieve-*.whl
PATH=$tools/bin:$PATH
python -m build --wheel --no-isolation --outdir "$build/wheel/plain" -Cbuild-dir="$build/wheel/build" \
  -Ccmake.define.KEYSIEVE_GPUS=all -Ccmake.define.KEYSIEVE_LICENCES=ON "${@/#/-Ccmake.args=}" "$root"
auditwheel repair --wheel-dir "$build" "$build"/wheel/plain/*.whl
