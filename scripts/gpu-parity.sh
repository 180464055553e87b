# shellcheck shell=bash disable=SC2154,SC2016
# Part of the GPU bundle's run.sh: every command, on the CPU and on the GPU, must write the same bytes.

# run_variant VARIANT SCRIPT: prints the length and CRC of all that the script writes. It calls
# keysieve as k, and may keep files in $own.
run_variant() {
  local own=$work/$1 program=("$bundle/keysieve") device=${1/capped/gpu}
  [[ $1 == capped ]] &&
    program=("KEYSIEVE_TEST_STRUCTURE_BYTES=$((records * ${capped_bytes_per_record:-4}))" "$bundle/tests/keysieve-tuned")
  # shellcheck disable=SC2317
  k() { limited 90 "${program[@]}" "$@" --device "$device" --temp-dir "$work" --report "$own.json"; }
  mkdir "$own" && (cd "$work" && eval "$2") | cksum
  local status=$?
  rm -rf "$own"
  return $status
}

# compare NAME VARIANTS SCRIPT. "capped" has so little device memory that it must partition.
compare() {
  local log=$logs/parity.log variant broken='' start=$SECONDS
  local -A started
  rm -f "$work"/*.json
  for variant in cpu $2; do
    run_variant "$variant" "$3" >"$work/$variant.sum" 2>>"$log" &
    started[$variant]=$!
  done
  for variant in cpu $2; do
    wait "${started[$variant]}" || broken+="$variant: $(reason $?). "
    cmp -s "$work/cpu.sum" "$work/$variant.sum" || broken+="$variant: DIFFERENT bytes. "
  done
  local bytes
  bytes=$(cut -d' ' -f2 "$work/cpu.sum")
  ((bytes > 0)) || broken+="No output. "
  [[ $2 != *capped* ]] || grep -Eqs '"bytes_spilled": ?[1-9]' "$work/capped.json" || broken+="Nothing was partitioned. "
  if [[ -n $broken ]]; then
    fail "$1" "$broken" "$log"
  else
    pass "$1" "$bytes bytes, the same on cpu $2; $((SECONDS - start)) s"
  fi
}

generate_keys() {
  generate keys short "$records" $((records * 4 / 5)) &&
    generate other short $((records / 4)) $((records * 4 / 5))
}

compare_main_jobs() {
  compare "count$1" 'gpu capped' 'k count keys'
  compare "dedup$1" 'gpu capped' 'k dedup keys'
  compare "top$1" 'gpu capped' 'k top -n 1000 keys'
  compare "intersect$1" 'gpu capped' 'k intersect keys other'
}

run_billion() {
  records=1000000000
  echo "== The main commands on $records records"
  generate_keys || {
    fail "generated files" "$(reason $?)" "$logs/generate.log"
    return
  }
  compare_main_jobs ', 1e9 keys'
  rm -rf "$work"/{keys,other}
}

run_parity() {
  echo "== Every command on $records records"
  if ! { generate_keys && generate integers integers "$records" $((records * 4 / 5)) &&
    generate rows csv $((records / 4)) $((records / 20)); }; then
    fail "generated files" "$(reason $?)" "$logs/generate.log"
    return
  fi
  compare_main_jobs ''
  compare 'subtract --unique' 'gpu capped' 'k subtract --unique keys other'
  compare 'dedup --keep last' 'gpu capped' 'k dedup --keep last keys'
  compare 'dedup --keep none' 'gpu capped' 'k dedup --keep none keys'
  compare 'dedup --counts' 'gpu capped' 'k dedup --counts keys'
  compare 'dedup --groups' 'gpu capped' 'k dedup --groups --min-count 2 keys'
  compare 'dedup --keep max' 'gpu capped' 'k dedup rows --format csv -k url --keep max:score'
  capped_bytes_per_record=1 compare 'dedup --url' 'gpu capped' 'k dedup rows --format csv -k url --url --drop-param x'
  compare 'dedup --near' 'gpu capped' 'k dedup rows --format csv --near 0.7 --shingle 2 --groups'
  compare 'dedup --keep twice, --matches' 'gpu capped' \
    'k dedup rows --format csv -k url --keep max:score --keep min:id --id id --matches "$own/m" && cat "$own/m"'
  generate texts jsonl $((records / 100)) $((records / 200))
  compare 'dedup --near, documents' gpu 'k dedup texts --format jsonl -k text --near 0.5 --counts'
  compare 'dedup --near --seen' gpu \
    'k seen add "$own/set" texts/0 --format jsonl -k text --near 0.8 && k dedup texts --format jsonl -k text --near 0.8 --seen "$own/set" --keep last'
  compare 'subtract --near' gpu 'k subtract texts texts/0 --format jsonl -k text --near 0.8'
  compare 'subtract --ngram' gpu 'k subtract texts texts/0 --format jsonl -k text --ngram 13'
  compare 'count --type u32' gpu 'k count --type u32 integers'
  rm -rf "$work"/{integers,rows,texts}
  compare 'dedup --approx' gpu 'k dedup --approx --error 1e-3 keys'
  compare 'filter build, query' gpu \
    'k filter build keys --kind counter --error 1e-3 -o "$own/f" && k filter query "$own/f" --repeated keys && cat "$own/f"'
  compare 'filter add' gpu \
    'k filter build other --capacity "$records" -o "$own/f" && k filter add "$own/f" --new keys && cat "$own/f"'
  compare 'count, compressed, 1G' gpu \
    'k dedup other -o "$own/a.zst" && k dedup keys -o "$own/b.gz" && k count "$own/a.zst" "$own/b.gz" --memory 1G'
  compare split gpu 'k split keys -n 16 --output-dir "$own/parts" && cat "$own"/parts/*'
  compare fingerprint gpu 'k fingerprint --only keys'
  compare 'seen add, dedup --seen' 'gpu capped' \
    'k seen add "$own/set" other && k dedup keys --seen "$own/set" --read-only'
  compare 'seen remove, seen query' 'gpu capped' \
    'k seen add "$own/set" keys && k seen remove "$own/set" other && k seen query "$own/set" keys --absent && k dedup keys --seen "$own/set"'
  rm -rf "$work"/{keys,other}
}
