#!/usr/bin/env bash
# Packs a finished build into BUILD/gpu-bundle, a directory to copy to a GPU machine.
set -euo pipefail

readonly most_mib=60
readonly programs=(keysieve tests/keysieve-tests tests/keysieve-tuned bench/generate bench/gpu_limits
  bench/peer_cuco)

fail() {
  echo "gpu-bundle: $1" >&2
  exit 1
}

[[ $# == 1 ]] || fail "usage: gpu-bundle.sh BUILD"
readonly build=$1 bundle=$1/gpu-bundle draft=$1/gpu-bundle.partial

for program in "${programs[@]}"; do
  [[ -x $build/$program ]] ||
    fail "$build/$program is missing; run make gpu-bundle where the CUDA toolkit is installed"
done

rm -rf "$bundle" "$draft"
trap 'rm -rf "$draft"' EXIT
mkdir -p "$draft"/{lib,tests,bench}
for program in "${programs[@]}"; do
  strip -o "$draft/$program" "$build/$program"
  libraries=$(ldd "$build/$program")
  while read -r name arrow path _; do
    [[ $arrow == '=>' ]] || continue
    # glibc has to match the other machine's loader.
    [[ $name =~ ^(lib(c|m|mvec|dl|rt|pthread|resolv|util)\.so|.*ld-linux) ]] && continue
    [[ -f $path ]] || fail "$program needs $name, which is not installed"
    strip --strip-unneeded -o "$draft/lib/$name" "$path"
  done <<<"$libraries"
done
install -m 755 "$(dirname "$0")/gpu-run.sh" "$draft/run.sh"
install -m 644 "$(dirname "$0")"/gpu-{parity,speed}.sh "$draft"
install -m 644 "$build"/gpu-peers/duckdb*.whl "$(dirname "$0")"/../bench/peers/peer{,_duckdb}.py "$draft/bench"
# Two tests need these, and run.sh counts a skipped test as a failure.
mkdir "$draft/data"
cp -r "$(dirname "$0")"/../../shared/data/{nist-shs,rfc1321,parquet-testing} "$draft/data" ||
  echo "gpu-bundle: without the public test data, the suite will skip two tests" >&2

kib=$(du -sk --apparent-size "$draft" | cut -f1)
((kib < most_mib * 1024)) || fail "it takes $((kib / 1024)) MiB, and must stay under $most_mib MiB"
mv "$draft" "$bundle"
echo "$bundle: $((kib / 1024)) MiB. Copy it to a GPU machine, and start its run.sh."
