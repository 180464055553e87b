# The trials in a minimal Debian tree, which has no compiler and no CUDA toolkit. They need root.
# shellcheck shell=bash disable=SC2154 # run.sh sets the paths

# Gives the trial a tree of the named release, or else of this machine's, and moves to its /root.
enter_tree() {
  ((EUID == 0)) || fail "this trial needs root, for debootstrap and chroot"
  set -- "${1:-$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)}"
  if [[ ! -d $work/$1 ]]; then
    rm -rf --one-file-system "$work/$1.partial"
    # Every release uses the script of sid, and an older debootstrap lacks the newer names.
    debootstrap --variant=minbase "$1" "$work/$1.partial" "" sid >"$work/debootstrap.log" ||
      fail "$(tail -n 3 "$work/debootstrap.log")"
    mv "$work/$1.partial" "$work/$1"
  fi
  [[ -d tree ]] || cp -a "$work/$1" tree
  cd tree/root || return
}

add_cmake() {
  [[ -d ../opt/cmake ]] || python3 -m pip install --quiet --target ../opt 'cmake==4.4.*'
}

# No stable Debian has GCC 16. Without its own sysroot, conda-forge's takes the tree's libraries.
add_compiler() {
  local name
  install_in_tree libc6-dev binutils
  [[ -d ../opt/gcc ]] || micromamba create --quiet --yes --prefix "$(realpath ../opt)/gcc" \
    --channel conda-forge --no-deps {gcc,gxx}_impl_linux-64=16 lib{gcc,stdcxx}-devel_linux-64=16 \
    {binutils,ld}_impl_linux-64 libgcc libstdcxx
  for name in cc c++; do
    printf '#!/bin/sh\nexec /opt/gcc/bin/x86_64-conda-linux-gnu-%s --sysroot=/ "$@"\n' "$name" |
      install /dev/stdin "../usr/local/bin/$name"
  done
  echo /opt/gcc/lib >../etc/ld.so.conf.d/gcc.conf
  in_tree ldconfig
}

# Runs a command inside the tree. The mounts are private, and end with it.
in_tree() {
  # shellcheck disable=SC2016 # the inner shell expands it
  unshare --mount sh -ec 'for name in dev proc sys; do mount --rbind /$name ../$name; done
    exec chroot .. "$@"' sh env -i -C /root HOME=/root \
    PATH=/opt/cmake/data/bin:/usr/local/bin:/usr/sbin:/usr/bin \
    DEBIAN_FRONTEND=noninteractive http_proxy="${http_proxy:-}" "$@"
}

install_in_tree() {
  in_tree apt-get update -qq
  in_tree apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

try_bare_packages() {
  enter_tree
  unpack_tarball
  check_main_job in_tree unpacked/bin/keysieve
  cp "$deb" ../tmp/keysieve.deb
  install_in_tree /tmp/keysieve.deb
  check_main_job in_tree keysieve
  in_tree dpkg --purge keysieve
  [[ -z $(find ../usr -name '*keysieve*') ]] || fail "removing the package left files behind"
}

try_bare_wheel() {
  enter_tree
  install_in_tree python3
  python3 -m pip install --quiet --upgrade --target site "$packages"/keysieve-*.whl
  check_main_job in_tree env PYTHONPATH=site python3 -m keysieve
}

try_bare_consumer() {
  enter_tree
  add_cmake
  add_compiler
  unpack_tarball
  install_in_tree ninja-build
  check_consumer in_tree -DCMAKE_PREFIX_PATH=/root/unpacked
}

try_bare_readme() {
  local commands
  enter_tree
  add_cmake
  add_compiler
  install_in_tree make
  # pip there trusts whom it trusts here.
  cp /etc/ssl/certs/ca-certificates.crt .
  clone_into keysieve
  commands=$(grep -E '^    make ' keysieve/README.md)
  in_tree env -C keysieve PIP_CERT=/root/ca-certificates.crt sh -exc "$commands"
}

# The arguments start the program. Keys of every length up to several leaves of the hash tree.
write_filters() {
  local kind hashes
  awk 'BEGIN { for (i = 0; i < 3000; i++) { key = key i % 10; print key; print i % 1000 } }' >lengths.txt
  for kind in bloom counter; do
    "$@" filter build -q --kind $kind --capacity 1e4 -o /dev/stdout <lengths.txt
    for hashes in 1 8 21; do
      "$@" filter build -q --kind $kind --bits 1e6 --hashes $hashes -o /dev/stdout <keys.txt
    done
    seq -5000 5000 | "$@" filter build -q --kind $kind --type i64 --capacity 2e4 --seed 7 -o /dev/stdout
  done
}

try_arm64() {
  local libraries emulated=(in_tree qemu-aarch64 keysieve/build/keysieve)
  # Debian 14 has GCC 16 as a cross-compiler.
  enter_tree forky
  add_cmake
  clone_into keysieve
  in_tree dpkg --add-architecture arm64
  mapfile -t libraries < <("$checkout/scripts/install-packages.sh" --list build | sed -n 's/^lib.*/&:arm64/p')
  install_in_tree g++-aarch64-linux-gnu qemu-user ninja-build pkgconf:arm64 nlohmann-json3-dev "${libraries[@]}"
  in_tree cmake -S keysieve -B keysieve/build -G Ninja -DKEYSIEVE_WERROR=ON -DKEYSIEVE_PARQUET=OFF \
    -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ \
    -DPKG_CONFIG_EXECUTABLE=aarch64-linux-gnu-pkg-config
  in_tree cmake --build keysieve/build --parallel "$(nproc)"

  [[ $("${emulated[@]}" --version) == *"instruction set: neon"* ]] || fail "the arm64 build does not use NEON"
  check_text_job "${emulated[@]}"
  unpack_tarball
  write_filters unpacked/bin/keysieve >native.filters
  write_filters "${emulated[@]}" >arm64.filters
  cmp native.filters arm64.filters
  echo "Both wrote the same $(wc -c <arm64.filters) bytes of filters."
}
