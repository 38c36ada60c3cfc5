#!/usr/bin/env bash
# Installs Heddle and then moves the tree to PREFIX, where the other tests use it.
source "$(dirname "$0")/common.sh"

cmake --install "$BUILD_DIR" --prefix "$scratch/first"
rm -rf "$PREFIX"
mv first "$PREFIX"

for file in bin/heddle lib/libheddle.a lib/heddle-safepoints.so lib/pkgconfig/heddle.pc \
  share/heddle/heddle-gdb.py lib/cmake/heddle/heddleConfig.cmake \
  include/heddle/heddle.h include/heddle/llvm/safepoints.h; do
  [[ -f $PREFIX/$file ]] || fail "$file is not installed"
done

readelf --dynamic "$PREFIX/bin/heddle" "$PREFIX/lib/heddle-safepoints.so" | grep -v '^File:' >dynamic
if grep -rIF -e "$SOURCE_DIR/" -e "$BUILD_DIR/" -e "$scratch" "$PREFIX" dynamic; then
  fail "the installed tree names the checkout, the build directory or its first prefix"
fi
