#!/usr/bin/env bash
# The installed command runs and builds programs with nothing but its own tree.
source "$(dirname "$0")/common.sh"

cp -a "$PREFIX" "moved again"
heddle="$scratch/moved again/bin/heddle"
echo 'puts Thread.new { 2**70 }.value' >program.rb

expect_output 1180591620717411303424 "$heddle" run program.rb
"$heddle" build program.rb -o program

rm "moved again/lib/libheddle.a"
if "$heddle" build program.rb -o other; then fail "build took the runtime from somewhere else"; fi

rm -r "moved again" program.rb
expect_output 1180591620717411303424 ./program
if [[ $(ldd ./program) == *LLVM* ]]; then fail "the executable needs LLVM"; fi
