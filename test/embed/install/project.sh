#!/usr/bin/env bash
# Builds the CMake project in $1 against the installed tree, and runs its tests.
source "$(dirname "$0")/common.sh"

cmake -S "$1" -B build -DCMAKE_PREFIX_PATH="$PREFIX" -DCMAKE_PROGRAM_PATH="${LLVM_TOOLS_DIR:?}"
cmake --build build
ctest --test-dir build --output-on-failure --no-tests=error
