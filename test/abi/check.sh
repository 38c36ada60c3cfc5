#!/usr/bin/env bash
# Compares the ABI with the checked-in description: what the archive exports, and what the headers
# declare. To accept an addition, redirect `check.sh CLANG ARCHIVE --print` into heddle.abi.
set -euo pipefail
clang=$1
archive=$2
here=$(dirname "$(readlink -f "$0")")
header=$here/../../runtime/include/heddle/heddle.h
export LC_ALL=C

compile() { "$clang" -std=c11 -pedantic -Werror -I"$here/../../runtime/include" -x c "$@" "$header"; }

describe() {
  echo "# Exported symbols"
  # The compiler's own helpers and the standard library's templates are weak, and not Heddle's.
  readelf --wide --syms "$archive" |
    awk '$5 == "GLOBAL" && $6 == "DEFAULT" && $7 != "UND" { print $8 }' | sort -u

  echo "# Functions and callbacks"
  compile -fsyntax-only -Xclang -ast-dump -fno-color-diagnostics |
    sed -nE "s/^.-(Function|Typedef)Decl .* (hd_[a-z0-9_]+) '([^']*\([^']*)'.*/\2: \3/p" | sort -u

  echo "# Layouts"
  compile -fsyntax-only -Xclang -fdump-record-layouts-complete |
    awk -v RS= '/ 0 \| struct hd_/ { sub(/^[^\n]*\n/, ""); print }'

  echo "# Constants"
  compile -E -P | grep -oE '\bHD_[A-Z_]+ = [^,}]+' | sed 's/ *$//' | sort
  compile -E -dM | grep -E '^#define HD_[A-Z_]+ [(0-9A-Z"h]' | sort
}

if [[ ${3-} == --print ]]; then
  describe
else
  diff --unified "$here/heddle.abi" <(describe)
fi
