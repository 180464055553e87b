# What the trials ask of a program or a library that they have installed.
# shellcheck shell=bash disable=SC2154 # run.sh sets the paths

fail() {
  echo "trials: $1" >&2
  exit 1
}

# Writes keys.txt, and in expected.txt what awk makes of it.
write_sample() {
  awk 'BEGIN { for (i = 0; i < 100000; i++) print "https://example.com/" i * i % 70001 }' >keys.txt
  awk '!seen[$0]++' keys.txt >expected.txt
}

# The arguments start the program.
check_text_job() {
  write_sample
  "$@" --version
  "$@" dedup <keys.txt | cmp - expected.txt
}

check_main_job() {
  check_text_job "$@"
  "$@" dedup --format parquet -k url <"$parquet" | "$@" top --format parquet -k url | cmp - <(printf 'count,url\n1,a\n1,b\n')
}

# Arguments: the command that runs others (env or in_tree), and CMake options that find keysieve.
check_consumer() {
  local run=$1
  shift
  cp -pr "$trials/consumer" .
  "$run" cmake -S consumer -B consumer/build -G Ninja "$@" >/dev/null
  "$run" cmake --build consumer/build --parallel "$(nproc)"
  write_sample
  rm -f unique.txt
  "$run" consumer/build/consumer keys.txt unique.txt
  cmp unique.txt expected.txt
  cp "$parquet" keys.parquet
  [[ $("$run" consumer/build/consumer keys.parquet unique.parquet) == "kept 2 of 3 records" ]] ||
    fail "the library does not read Parquet"
}

# Arguments: the prefix, and the places of the man page and the zsh completion under its share/.
check_installation() {
  local file
  for file in "$2" "$3" bash-completion/completions/keysieve doc/keysieve/{LICENSE,docs/recipes.md}; do
    [[ -s $1/share/$file ]] || fail "$1/share/$file is missing"
  done
  check_main_job "$1/bin/keysieve"
  check_consumer env -DCMAKE_PREFIX_PATH="$1" -DVERSION="$version"
  grep -qF "keysieve_DIR:PATH=$1/" consumer/build/CMakeCache.txt ||
    fail "find_package found another keysieve than the one in $1"
}

# The arguments go to pip, in a fresh environment. Each pyarrow is loaded before keysieve, and after.
check_python() {
  local other job='import keysieve as ks, sys
assert ks.dedup(sys.argv[1], output="unique.parquet").records_out == 2
assert ks.duplicated(["a", "b", "a"]).tolist() == [False, False, True]
'
  local reads='import pyarrow.parquet as pq
assert pq.read_table("unique.parquet")["url"].to_pylist() == ["a", "b"]
'
  rm -rf venv
  python3 -m venv venv
  venv/bin/pip install --quiet "$@"
  check_main_job venv/bin/keysieve
  venv/bin/python -c "$job" "$parquet"
  for other in 21.0.0 27.0.0; do
    venv/bin/pip install --quiet "pyarrow==$other"
    venv/bin/python -c "$job$reads$job" "$parquet"
    venv/bin/python -c "$reads$job$reads" "$parquet"
  done
}

# Only what is committed arrives.
clone_into() {
  if [[ -d $1 ]]; then
    git -C "$1" pull --quiet --ff-only
  else
    git clone --quiet "file://$checkout" "$1"
  fi
}
