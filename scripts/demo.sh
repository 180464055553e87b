#!/usr/bin/env bash
# Runs the main job on generated URLs.
set -euo pipefail
mkdir -p "$1/demo"
cd "$1/demo"

echo "Writing 2,000,000 sample URLs to $1/demo/urls.txt"
# Each awk has its own rand(); this generator gives the README's numbers in all of them.
awk 'BEGIN { state = 1; for (i = 0; i < 2000000; i++) {
  state = state * 48271 % 2147483647; page = state % 1600000
  printf "https://site%d.example/articles/%d\n", page % 977, page } }' >urls.txt

show() {
  printf '\n$ keysieve %s\n' "$*"
  ../keysieve "$@"
}
show dedup urls.txt -o unique.txt
show count urls.txt
show top urls.txt -n 3
