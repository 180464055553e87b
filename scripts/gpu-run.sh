#!/usr/bin/env bash
# The GPU bundle's run.sh: tests and times keysieve on this machine's GPU.
#
#   run.sh [LOG_DIRECTORY]
#
# Needs an NVIDIA driver, compute-sanitizer, Python 3.12, glibc no older than the build machine's, and
# 50 GB in TMPDIR. STEPS picks among the steps, and those joined by + run side by side. RECORDS sets the
# size of the files for `parity`, TIMED_KEYS that for `speed` and `threads`, and DEADLINE is in seconds.
# Exits with 0 only if every row passes.
set -uo pipefail
export LC_ALL=C

bundle=$(cd "$(dirname "$0")" && pwd) || exit 1
records=${RECORDS:-20000000}
readonly bundle deadline=${DEADLINE:-580} parts=16
readonly steps=${STEPS:-parity rates speed suite sanitizers threads billion}
if [[ ! $records$deadline =~ ^[1-9][0-9]*$ ]]; then
  echo "RECORDS and DEADLINE are written in digits." >&2
  exit 2
fi
# Only our programs get our libraries, which may be older than this machine's tools need.
readonly ours=(env "LD_LIBRARY_PATH=$bundle/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
  OPENSSL_CONF=/dev/null "KEYSIEVE_DATA=$bundle/data")
readonly suite=("$bundle/tests/keysieve-tests" --gtest_color=no)

if ! why=$(timeout -k 2 30 "${ours[@]}" "$bundle/keysieve" count --device gpu 2>&1 </dev/null); then
  echo "No usable GPU, so nothing was tested. ${why:-keysieve did not answer.}" >&2
  exit 1
fi

logs=${1:-$(mktemp -d -t keysieve-logs.XXXXXX)}
mkdir -p "$logs" && work=$(mktemp -d -t keysieve-work.XXXXXX) || exit 1
trap 'rm -rf "$work"' EXIT
readonly table=$logs/table.txt
: >"$table"

# limited SECONDS COMMAND...: no step runs past the deadline either.
limited() {
  local seconds=$(($1 < deadline - SECONDS ? $1 : deadline - SECONDS))
  ((seconds > 0)) || return 124
  timeout -k 2 "$seconds" "${ours[@]}" "${@:2}" </dev/null
}

# Each row is saved at once, in case the run is cut short.
row() { printf '%-34s %-5s %s\n' "$@" >>"$table"; }
pass() { row "$1" pass "$2"; }

# fail NAME REASON [LOG]
fail() {
  row "$1" FAIL "$2"
  [[ $# == 2 ]] || tail -n 8 "$3"
}

reason() {
  if (($1 == 124)); then echo "ran out of time"; else echo "exit status $1"; fi
}

# judge_suite NAME STATUS LOG: GoogleTest exits with 0 when it skips tests, or finds none.
judge_suite() {
  local passed skipped
  passed=$(sed -n 's/^\[  PASSED  \] \([0-9]*\) test.*/\1/p' "$3" | tail -n 1)
  skipped=$(sed -n 's/^\[  SKIPPED \] \([0-9]*\) test.*/\1/p' "$3" | tail -n 1)
  if (($2 != 0)); then
    fail "$1" "$(reason "$2"), with $(grep -c '^\[       OK \]' "$3") tests passed" "$3"
  elif ((${skipped:-0} > 0 || ${passed:-0} == 0)); then
    fail "$1" "${passed:-0} tests passed, ${skipped:-0} skipped" "$3"
  else
    pass "$1" "$passed tests"
  fi
}

run_suite() {
  echo "== The suite"
  limited 120 "${suite[@]}" '--gtest_filter=*real_gpu*' >"$logs/suite.log" 2>&1
  judge_suite "suite on the GPU" $? "$logs/suite.log"
}

run_sanitizers() {
  echo "== compute-sanitizer"
  local sanitizer tool tools=(memcheck initcheck racecheck)
  if ! sanitizer=$(PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin command -v compute-sanitizer); then
    fail compute-sanitizer "not found in PATH or CUDA_HOME"
    return
  fi
  for tool in "${tools[@]}"; do
    # keysieve checks each call itself, and a refused allocation is no fault. The tests that are left
    # out run many tiny jobs, with the same kernels as the others. Only the filters use shared memory.
    local tests='*real_gpu*:-*PartitionedAgain*:*NearALeaf*:*SixtyFour*:*CrowdASlice*'
    [[ $tool != racecheck ]] || tests='*Regions*real_gpu*:*ApproximateDedup*real_gpu*'
    limited 60 KEYSIEVE_TEST_QUICK=1 "$sanitizer" --tool "$tool" --error-exitcode 99 \
      --report-api-errors no "${suite[@]}" "--gtest_filter=$tests" >"$logs/$tool.log" 2>&1
    judge_suite "$tool" $? "$logs/$tool.log"
  done
}

# run_report NAME SECONDS COMMAND...
run_report() {
  echo "== $1"
  local log=$logs/${1// /-}.log
  if limited "${@:2}" >"$log" 2>&1; then
    pass "$1" "figures above"
    grep -v '^ \|share of' "$log" | cat -s
  else
    fail "$1" "$(reason $?)" "$log"
  fi
}

# generate DIRECTORY SHAPE RECORDS VALUES: in parts, side by side.
generate() {
  local part writers=()
  mkdir "$work/$1" || return
  for ((part = 0; part < parts; ++part)); do
    limited 60 "$bundle/bench/generate" "$2" $(($3 / parts)) "$4" $((${#1} * parts + part)) \
      >"$work/$1/$part" 2>>"$logs/generate.log" &
    writers+=($!)
  done
  for part in "${writers[@]}"; do wait "$part" || return; done
}

run_rates() {
  head -c 2G /dev/zero >"$work/zeros"
  run_report gpu_limits 60 "$bundle/bench/gpu_limits" "$work/zeros"
  rm "$work/zeros"
  run_report cuCollections 30 "$bundle/bench/peer_cuco"
  run_report "keysieve bench" 40 "$bundle/keysieve" bench --device gpu --keys 50000000
}

# shellcheck source=scripts/gpu-parity.sh
source "$bundle/gpu-parity.sh"
# shellcheck source=scripts/gpu-speed.sh
source "$bundle/gpu-speed.sh"
run_step() {
  if declare -F "run_$1" >/dev/null; then "run_$1"; else fail "$1" "there is no such step"; fi
  return 0
}

for group in $steps; do
  running=()
  for step in ${group//+/ }; do
    run_step "$step" &
    running+=($!)
  done
  for step in "${running[@]}"; do wait "$step" || fail "$group" "a step ended early"; done
  echo "($SECONDS s)"
done
[[ -s $table ]] || fail steps "none ran"

echo
timeout 5 nvidia-smi --query-gpu=name,driver_version --format=csv,noheader 2>/dev/null
echo "$(nproc) cores, $SECONDS s in all. Logs and full sweeps: $logs"
cat "$table"
! grep -q ' FAIL ' "$table"
