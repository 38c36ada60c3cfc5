# shellcheck shell=bash
# Shared by the install tests. Each runs in a scratch directory of its own; CTest sets the rest.
set -euo pipefail
: "${SOURCE_DIR:?}" "${BUILD_DIR:?}" "${PREFIX:?}"

export consumer=$SOURCE_DIR/test/embed/install/consumer
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

# expect_output TEXT COMMAND...
expect_output() {
  local actual
  actual=$("${@:2}") || fail "${*:2} exited with status $?"
  [[ $actual == "$1" ]] || fail "${*:2} printed '$actual', not '$1'"
}

expect_app_works() { expect_output "sum of squares: 385" "$1"; }

# link_with_pkg_config PREFIX [--static] -- CC_ARGUMENTS...
link_with_pkg_config() {
  local prefix=$1 query=(--cflags --libs) flags
  [[ $2 == -- ]] || { query+=("$2") && shift; }
  # shellcheck disable=SC2162  # pkg-config escapes spaces with backslashes
  read -a flags <<<"$(PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config "${query[@]}" heddle)"
  cc "${@:3}" "${flags[@]}"
}
