# shellcheck shell=bash disable=SC2154
# Part of the GPU bundle's run.sh: whole jobs on cached files, with CUDA's start in the GPU's time.

readonly timed_keys=${TIMED_KEYS:-1000000000}
readonly timed_urls=$((timed_keys / 4))

# measure_seconds ARGUMENT...: the median of three runs.
measure_seconds() {
  local start
  for _ in 1 2 3; do
    rm -rf "$work/out" "$work/report.json"
    start=${EPOCHREALTIME/./}
    limited 60 "$bundle/keysieve" "$@" --report "$work/report.json" >/dev/null 2>>"$logs/speed.log" || exit
    printf '%.2f\n' "$((${EPOCHREALTIME/./} - start))e-6"
  done | sort -n | sed -n 2p
}

# Of the last run: startup, reading, copying, grouping and writing.
print_phases() {
  python3 -c 'import json, sys; print(*(f"{s:.2f}" for s in json.load(sys.stdin)["phase_seconds"].values()), sep="+")' \
    <"$work/report.json"
}

# have_same_output ARGUMENT...: on the CPU and the GPU.
have_same_output() {
  local device runs=()
  for device in cpu gpu; do
    (limited 90 "$bundle/keysieve" "$@" --device $device 2>>"$logs/speed.log" | cksum >"$work/$device.sum") &
    runs+=($!)
  done
  wait "${runs[0]}" && wait "${runs[1]}" && cmp -s "$work/cpu.sum" "$work/gpu.sum"
}

# race NAME TARGET ARGUMENT...: TARGET is an awk condition on the seconds `cpu` and `gpu`, or empty.
race() {
  local cpu gpu phases verdict=''
  if ! { gpu=$(measure_seconds "${@:3}" --device gpu) && phases=$(print_phases) &&
    cpu=$(measure_seconds "${@:3}" --device cpu); }; then
    fail "$1" "a run failed or timed out" "$logs/speed.log"
  elif ! have_same_output "${@:3}"; then
    fail "$1" "the outputs differ, or a run failed" "$logs/speed.log"
  else
    [[ -z $2 ]] || verdict=$(awk -v cpu="$cpu" -v gpu="$gpu" "BEGIN { print \"; $2: \" ($2 ? \"met\" : \"MISSED\") }")
    pass "$1" "cpu $cpu s, gpu $gpu s ($phases)$verdict"
  fi
}

# time_auto NAME ARGUMENT...
time_auto() {
  local seconds
  if seconds=$(measure_seconds "${@:2}"); then
    pass "$1" "auto $seconds s, on the $(grep -Eo '"device":"[a-z]+' "$work/report.json" | cut -d'"' -f4)"
  else
    fail "$1" "$(reason $?)" "$logs/speed.log"
  fi
}

# scale NAME ARGUMENT...
scale() {
  local threads seconds times=cpu
  for ((threads = 1; threads <= $(nproc); threads *= 2)); do
    seconds=$(measure_seconds "${@:2}" --device cpu --threads $threads) || {
      fail "$1" "$(reason $?)" "$logs/speed.log"
      return
    }
    times+=" $threads: $seconds s,"
  done
  pass "$1" "${times%,}"
}

# count_in_duckdb NAME DIRECTORY: on all cores, once.
count_in_duckdb() {
  local ours_says theirs
  [[ -d $work/duckdb ]] || python3 -m zipfile -e "$bundle"/bench/duckdb*.whl "$work/duckdb"
  ours_says=$(limited 60 "$bundle/keysieve" count "$2" --json 2>>"$logs/speed.log" | grep -Eo '"distinct": ?[0-9]+')
  theirs=$(PYTHONPATH=$work/duckdb timeout 60 python3 -B "$bundle/bench/peer.py" duckdb count "$work/out" "$2" 2>>"$logs/speed.log")
  if [[ -n $ours_says && ${theirs// /} == *"${ours_says// /},"* ]]; then
    pass "$1" "$theirs"
  else
    fail "$1" "it says '$theirs', and keysieve '$ours_says'" "$logs/speed.log"
  fi
}

# generate_timed DIRECTORY SHAPE RECORDS
generate_timed() {
  generate "$@" $(($3 * 4 / 5)) && sync && return
  fail "generated files" "$(reason $?)" "$logs/generate.log"
  return 1
}

# race_parts DIRECTORY RECORDS: a sixteenth and a quarter, which show where the GPU begins to win.
race_parts() {
  local files=("$work/$1"/*) count
  for count in $((parts / 16)) $((parts / 4)); do
    race "count, $(($2 * count / parts)) $1" '' count "${files[@]:0:count}"
    time_auto "count, the same" count "${files[@]:0:count}"
  done
}

race_keys() {
  generate_timed keys keys "$timed_keys" || return
  local files=("$work/keys"/*)
  race "count, no records" '' count /dev/null
  race "count, $timed_keys keys" 'gpu <= 0.9' count "$work/keys"
  time_auto "count, the same" count "$work/keys"
  race "dedup, the same" 'gpu <= 1' dedup "$work/keys"
  race "top, the same" 'gpu <= 1' top "$work/keys"
  race "filter build, the same" 'gpu <= 1' filter build --capacity "$timed_keys" "$work/keys" -o /dev/stdout
  race "dedup --groups, a quarter of them" 'cpu >= 2 * gpu' dedup --groups "${files[@]:0:parts/4}"
  race_parts keys "$timed_keys"
}

race_urls() {
  generate_timed URLs urls "$timed_urls" || return
  race "count, $timed_urls URLs" 'gpu <= 0.9' count "$work/URLs"
  time_auto "count, the same" count "$work/URLs"
  race "dedup, the same" '' dedup "$work/URLs"
  race_parts URLs "$timed_urls"
  count_in_duckdb "count in DuckDB, all of them" "$work/URLs"
}

race_fields() {
  generate_timed rows csv $((timed_keys / 10)) || return
  race "dedup --keep max, $((timed_keys / 10)) rows" 'cpu >= 2 * gpu' \
    dedup "$work/rows" --format csv -k url --keep max:score
  rm -rf "$work/rows"
  generate_timed texts jsonl $((timed_keys / 100)) || return
  race "dedup -k text, $((timed_keys / 100)) texts" '' dedup "$work/texts" --format jsonl -k text
  race "dedup --near, the same" 'gpu <= 2' dedup "$work/texts" --format jsonl -k text --near 0.8
}

run_speed() {
  echo "== Whole jobs"
  local group
  for group in keys urls fields; do
    "race_$group"
    rm -rf "$work"/{keys,URLs,rows,texts}
  done
}

run_threads() {
  echo "== The CPU by threads"
  generate_timed shards urls $((timed_urls / 5)) || return
  scale "count, $((timed_urls / 5)) URLs" count "$work/shards"
  scale "dedup --output-dir, the same" dedup "$work/shards" --output-dir "$work/out"
  rm -rf "$work"/{shards,out}
}
