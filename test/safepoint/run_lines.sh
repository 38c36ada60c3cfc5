#!/usr/bin/env bash
# Runs the commands that follow "RUN:" in the comments of a test, stopping at the first that fails.
#
# usage: run_lines.sh TEST
# In a command, %s is the test and %t a scratch file. LLVM's tools and the project's are on PATH.
#   %opt    opt with the plug-in, writing text
#   %clang  clang with the plug-in and the runtime's headers
set -euo pipefail

test_file=$1
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

opt_with_plugin() { opt -load-pass-plugin="$PLUGIN" -S "$@"; }
clang_with_plugin() { clang -fpass-plugin="$PLUGIN" -I "$RUNTIME_INCLUDE_DIR" "$@"; }

mapfile -t commands < <(sed -nE 's#^(;|//) RUN: ##p' "$test_file")
if ((${#commands[@]} == 0)); then
  echo "$test_file has no RUN line" >&2
  exit 1
fi
for command in "${commands[@]}"; do
  echo "RUN: $command"
  command=${command//%opt/opt_with_plugin}
  command=${command//%clang/clang_with_plugin}
  command=${command//%s/\"\$test_file\"}
  eval "${command//%t/\"\$scratch/file\"}"
done
