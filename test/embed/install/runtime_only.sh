#!/usr/bin/env bash
# The runtime builds alone, looking for no library, and without mimalloc it links statically.
source "$(dirname "$0")/common.sh"

cmake -S "$SOURCE_DIR" -B build -DCMAKE_BUILD_TYPE=None -DHEDDLE_CODEGEN=OFF -DHEDDLE_MIMALLOC=OFF \
  -DCMAKE_UNITY_BUILD=ON
if grep -E '^(LLVM_DIR|Catch2_DIR|HEDDLE_(gmp|onig|CLI11|mimalloc)_)' build/CMakeCache.txt; then
  fail "the runtime's build looked for a library that it does not need"
fi
cmake --build build
cmake --install build --prefix prefix

link_with_pkg_config "$scratch/prefix" --static -- -static "$consumer/main.c" "$consumer/squares.c" -o app
[[ $(readelf --program-headers app) != *INTERP* ]] || fail "the executable is not static"
expect_app_works ./app
