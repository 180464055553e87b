# The trials that need no root.
# shellcheck shell=bash disable=SC2154 # run.sh sets the paths

# Makes the prefix ./unpacked.
unpack_tarball() {
  rm -rf unpacked
  mkdir unpacked
  tar -xf "$tarball" -C unpacked --strip-components=1
}

try_tarball() {
  unpack_tarball
  check_installation "$PWD/unpacked" man/man1/keysieve.1 zsh/site-functions/_keysieve
  # This machine has the libraries too, which would hide a wrong search path.
  [[ $(ldd unpacked/bin/keysieve) == *"$PWD/unpacked/"*libisal* ]] ||
    fail "the tarball's program does not load the tarball's libraries"
}

try_deb() {
  rm -rf unpacked
  dpkg-deb --extract "$deb" unpacked
  check_installation "$PWD/unpacked/usr" man/man1/keysieve.1.gz zsh/vendor-completions/_keysieve
}

try_clone() {
  clone_into source
  rm -rf prefix
  make -C source install PREFIX="$PWD/prefix"
  check_installation "$PWD/prefix" man/man1/keysieve.1 zsh/site-functions/_keysieve
}

try_fetch_content() {
  check_consumer env -DREPOSITORY="file://$checkout" -DREVISION="$(git -C "$checkout" rev-parse HEAD)"
}

try_wheel() {
  check_python "$packages"/keysieve-*.whl
  [[ $(ldd venv/lib/*/site-packages/keysieve/_core*.so) == *"$PWD/venv/"*libisal* ]] ||
    fail "the wheel's module does not load the wheel's libraries"
}

try_pip() {
  check_python "git+file://$checkout"
}
