#!/usr/bin/env bash
# CPack makes a Debian package and a tarball, and what each holds works.
source "$(dirname "$0")/common.sh"

cpack --config "$BUILD_DIR/CPackConfig.cmake" -B "$scratch/packages"

[[ $(dpkg-deb --field packages/heddle_*.deb Depends) == *libllvm* ]] ||
  fail "the Debian package does not depend on LLVM's library"
dpkg-deb --extract packages/heddle_*.deb deb
mkdir tarball
tar -xf packages/heddle-*.tar.gz -C tarball --strip-components 1

echo 'puts 6 * 7' >program.rb
for prefix in deb/usr tarball; do
  expect_output 42 "$prefix/bin/heddle" run program.rb
  link_with_pkg_config "$scratch/$prefix" -- "$consumer/main.c" "$consumer/squares.c" -o app
  expect_app_works ./app
done
