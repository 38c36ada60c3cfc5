#!/usr/bin/env bash
# Another project builds Heddle with GCC, by FetchContent from a git URL and by add_subdirectory.
source "$(dirname "$0")/common.sh"

mkdir repository
cp -r "$SOURCE_DIR"/{CMakeLists.txt,cmake,codegen,runtime} repository
git -C repository init --quiet --initial-branch main
git -C repository add .
git -C repository -c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false \
  commit --quiet --message Snapshot

export CC=gcc CXX=g++
cmake -S "$consumer" -B build -DCMAKE_BUILD_TYPE=Release -DHEDDLE_WERROR=ON -DCMAKE_UNITY_BUILD=ON \
  -DWAY=fetch -DLOCATION="file://$scratch/repository"
cmake --build build --target app
expect_app_works build/app

# The fetched copy serves as the subdirectory, so that its objects need not be compiled again.
rm build/app
cmake -S "$consumer" -B build -DWAY=subdirectory -DLOCATION="$scratch/build/_deps/heddle-src"
cmake --build build --target app
expect_app_works build/app
