#!/usr/bin/env bash
# Packs a finished build into a .deb and a tarball. Needs Debian or Ubuntu.
set -euo pipefail
shopt -s inherit_errexit nullglob
umask 022

fail() {
  echo "package: $1" >&2
  exit 1
}

[[ $# == 2 ]] || fail "usage: package.sh BUILD OUTPUT_FOLDER"
readonly build=$1 output=$2
licences=$(dirname "$0")/licences.sh
mkdir -p "$output"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cached() { sed -n "s/^$1:[A-Z]*=//p" "$build/CMakeCache.txt"; }
version=$(cached CMAKE_PROJECT_VERSION)
libdir=$(cached CMAKE_INSTALL_LIBDIR)

publish() {
  mv "$1" "$output/$2"
  echo "$output/$2"
}

make_tarball() {
  local name path
  name=keysieve-$version-linux-$(uname -m)
  cp -a "$1" "$work/$name"
  for path in $("$licences" "$1/bin/keysieve"); do install -D -m 644 -t "$work/$name/$libdir/keysieve" "$path"; done
  patchelf --set-rpath "\$ORIGIN/../$libdir/keysieve" "$work/$name/bin/keysieve"
  tar -C "$work" --owner=0 --group=0 --numeric-owner --sort=name -czf "$work/tarball" "$name"
  publish "$work/tarball" "$name.tar.gz"
}

make_deb() {
  local root=$work/deb architecture depends
  mkdir -p "$root/DEBIAN" "$work/debian"
  cp -a "$1" "$root/usr"
  # Where Debian looks for these.
  mv "$root"/usr/share/zsh/{site-functions,vendor-completions}
  mv "$root"/usr/share/doc/keysieve/{LICENSE,copyright}
  ln -s copyright "$root/usr/share/doc/keysieve/LICENSE"
  gzip -9n "$root/usr/share/man/man1/keysieve.1"

  architecture=$(dpkg --print-architecture)
  touch "$work/debian/control"
  # The system's libraries come before any that the compiler brought along.
  depends=$(cd "$work" && dpkg-shlibdeps -l"/lib/$(dpkg-architecture -qDEB_HOST_MULTIARCH)" -O "$root/usr/bin/keysieve")
  cat >"$root/DEBIAN/control" <<END
Package: keysieve
Version: $version
Architecture: $architecture
Maintainer: The keysieve maintainers
Installed-Size: $(du -sk --apparent-size "$root/usr" | cut -f1)
Depends: ${depends#shlibs:Depends=}
Section: utils
Priority: optional
Description: $(cached CMAKE_PROJECT_DESCRIPTION)
 Works in input order and in bounded memory, on lines, CSV, TSV, JSON Lines,
 Parquet and raw integers. Has the program, and the C++ library with its CMake files.
END
  (cd "$root" && find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums)
  dpkg-deb --root-owner-group -Zzstd -z9 --build "$root" "$work/package.deb" >/dev/null
  publish "$work/package.deb" "keysieve_${version}_$architecture.deb"
}

# Naming the component leaves the manifest of a real installation alone.
cmake --install "$build" --component Unspecified --prefix "$work/installed" --strip >/dev/null
runtime=
[[ ! -f $work/installed/$libdir/keysieve/libcudart_static.a ]] || runtime=$(cached CUDA_cudart_static_LIBRARY)
"$licences" "$work/installed/bin/keysieve" "$work/installed/share/doc/keysieve/licences" "$runtime"
make_tarball "$work/installed"
make_deb "$work/installed"
