#!/usr/bin/env bash
# Builds the fuzz targets with clang and libFuzzer, and runs each for SECONDS. Corpora and failing
# inputs stay in build/fuzz/runs/TARGET.
set -euo pipefail

seconds=${1:?usage: run.sh SECONDS [table|json|decimal|filter|manifest]...}
shift
(($# > 0)) || set -- table json decimal filter manifest
cd "$(dirname "$0")/../.."
build=$PWD/build/fuzz

scripts/install-packages.sh build python test fuzz
cmake -S . -B "$build" -G Ninja -DKEYSIEVE_TESTS=ON -DKEYSIEVE_CUDA=OFF -DKEYSIEVE_PARQUET=OFF \
  -DKEYSIEVE_SANITIZE=fuzzer-no-link,address,undefined -DKEYSIEVE_TEST_TOOLS="$PWD/build/test-tools" \
  -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=16 -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_COMPILER=clang++-22 \
  -DCMAKE_CXX_FLAGS="--gcc-install-dir=$(dirname "$(c++ -print-libgcc-file-name)") -O1 -gline-tables-only"
cmake --build "$build" --target "${@/#/fuzz_}"

for target in "$@"; do
  mkdir -p "$build/runs/$target/corpus"
  cp "tests/fuzz/seeds/$target" "$build/runs/$target/corpus/seed"
  # Tables must outgrow the reader's window. JSON stays too short to reach its depth limit.
  max_length=1000
  [[ $target != table ]] || max_length=10000
  (cd "$build/runs/$target" &&
    "$build/tests/fuzz/fuzz_$target" -max_total_time="$seconds" -max_len=$max_length -len_control=0 \
      -timeout=20 -print_final_stats=1 corpus)
done
