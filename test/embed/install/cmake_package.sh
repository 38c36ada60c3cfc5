#!/usr/bin/env bash
# A project in plain C finds the CMake package and links heddle::runtime.
source "$(dirname "$0")/common.sh"

cmake -S "$consumer" -B build -DWAY=package -DCMAKE_PREFIX_PATH="$PREFIX"
cmake --build build
expect_app_works build/app
