#!/usr/bin/env bash
# Collects the licences of what a program or a module has compiled in, or brings along. Needs Debian
# or Ubuntu. Usage: licences.sh PROGRAM DIRECTORY [CUDA_RUNTIME]. With no directory, it lists those libraries.
set -euo pipefail
shopt -s inherit_errexit nullglob

# Every Linux machine has the C and C++ runtimes, and glibc has to match that machine's loader.
other_libraries() {
  ldd "$1" | awk '$2 == "=>" && $1 !~ /^lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so/ { print $3 }'
}

package_of() {
  dpkg-query --search "*/$(basename "$1")" | awk -F: 'NR == 1 { print $1 }'
}

# Its place depends on whether the toolkit came from NVIDIA's installer, from pip or from apt. The
# search starts at the runtime, since nvcc may be a wrapper script outside the toolkit.
cuda_licence() {
  local runtime path
  runtime=$(realpath "$1")
  for path in "${runtime%/*}"/{..,../../..}/{EULA.txt,{.,dist-info}/nvidia_cuda_runtime*/licenses/License.txt} \
    /usr/share/doc/{cuda-cudart-*,nvidia-cuda-dev}/copyright; do
    if [[ -f $path ]]; then
      echo "$path"
      return
    fi
  done
  echo "no licence was found for $runtime" >&2
  return 1
}

if [[ $# == 1 ]]; then
  other_libraries "$1"
  exit
fi
packages=(libcli11-dev libhwy-dev nlohmann-json3-dev)
for path in $(other_libraries "$1"); do packages+=("$(package_of "$path")"); done
for package in "${packages[@]}"; do
  install -D -m 644 "/usr/share/doc/$package/copyright" "$2/$package"
done
if [[ -n ${3:-} ]]; then
  path=$(cuda_licence "$3")
  install -m 644 "$path" "$2/cuda"
fi
