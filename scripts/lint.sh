#!/usr/bin/env bash
# Runs every linter. The argument is a build directory that has the tests configured.
set -euo pipefail
build=$1
files() { git ls-files --cached --others --exclude-standard -- "$@"; }

files '*.h' '*.cpp' '*.cu' '*.cuh' | xargs clang-format-22 --dry-run --Werror
files '*.sh' .ci/run | xargs shellcheck

# The layers of docs/architecture.md: a directory includes only itself and those before it.
layers=(runtime 'io|simd' backend engine 'keys|similarity' records formats 'filter|seen|executors' 'jobs|library' cli)
below=
for layer in "${layers[@]}"; do
  for directory in ${layer//|/ }; do
    if grep -rn '#include "host/' "host/$directory" | grep -Ev "#include \"host/($directory$below)/"; then
      echo "host/$directory may not include these" >&2
      exit 1
    fi
  done
  below+="|$layer"
done
if grep -rn '#include "host/' kernels include; then exit 1; fi

if [[ ! -x $build/linters/bin/mypy ]]; then
  echo "Installing ruff and mypy into $build/linters"
  python3 -m venv "$build/linters"
  "$build/linters/bin/pip" install --quiet --requirement scripts/lint-requirements.txt
fi
files '*.py' '*.pyi' | xargs "$build/linters/bin/ruff" check --no-cache
files '*.py' '*.pyi' | xargs "$build/linters/bin/ruff" format --no-cache --check
python=$build/test-tools/bin/python
files '*.py' '*.pyi' ':!tests' | xargs "$build/linters/bin/mypy" --cache-dir "$build/mypy" --python-executable "$python"

# Most of clang-tidy's time goes to the standard headers, so it reads a directory's files as one.
# Kernels are covered as headers; it cannot parse the few lines that need nvcc.
tidy=$build/tidy
gcc_directory=$(dirname "$(c++ -print-libgcc-file-name)")
python_headers=$("$python" -c 'import sysconfig; print(sysconfig.get_path("include"))')
rm -rf "$tidy"
mkdir -p "$tidy"
for source in $(files '*.cpp'); do
  if [[ $source == kernels/cuda/cuda_device.cpp && ! -d /usr/local/cuda/include ]]; then continue; fi
  unit=$(dirname "$source")
  if grep -qE '^int main|foreach_target|LLVMFuzzerTestOneInput|built_with_cuda\(\) \{' "$source"; then unit=$source; fi
  echo "#include \"$source\"  // NOLINT(bugprone-suspicious-include)" >>"$tidy/${unit//\//-}.cpp"
done
find "$tidy" -name '*.cpp' | sort | xargs -P "$(nproc)" -I{} clang-tidy-22 --quiet --config-file=.clang-tidy {} -- \
  --gcc-install-dir="$gcc_directory" -std=c++23 -I. -Iinclude -isystem /usr/local/cuda/include -DKEYSIEVE_VERSION='"0"' -DHWY_COMPILE_ONLY_STATIC \
  -isystem "$build/arrow/include" -isystem "$python_headers" -isystem "$("$python" -m nanobind --include_dir)" \
  -fno-caret-diagnostics
