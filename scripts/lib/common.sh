# shellcheck shell=bash
# Shared by the scripts: installs missing packages, and configures and builds the project.
# Nothing here reads stdin or writes to stdout, which belong to the program that is run.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
build_dir=$root/build

build_packages=(cmake ninja-build g++ clang-19 llvm-19-dev libunwind-dev libmimalloc-dev
  libgmp-dev libonig-dev libcli11-dev catch2 python3)

note() { echo "${0##*/}: $*" >&2; }

die() {
  note "$@"
  exit 1
}

# Runs a command, and shows what it printed only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1 </dev/null) && return
  echo "$output" >&2
  die "failed: $*"
}

# Installs those of the given Debian packages that are missing. On another system it does nothing,
# and CMake names what it cannot find.
require_packages() {
  command -v apt-get >/dev/null || return 0
  local installed package missing=() as_root=()
  installed=$(dpkg-query --show --showformat ' ${Package}=${db:Status-Status} ' "$@" 2>/dev/null) || :
  for package in "$@"; do
    [[ $installed == *" $package=installed "* ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  if ((EUID != 0)); then
    command -v sudo >/dev/null || die "as root, run: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  note "installing ${missing[*]}"
  quietly "${as_root[@]}" apt-get update
  quietly "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install --yes --no-install-recommends "${missing[@]}"
}

# require_conda NAME SPEC... installs conda-forge's packages, once, and puts them first on PATH.
require_conda() {
  local prefix=${XDG_CACHE_HOME:-$HOME/.cache}/heddle/$1
  shift
  if [[ $(cat "$prefix/.specs" 2>/dev/null) != "$*" ]]; then
    command -v micromamba >/dev/null || die "put these on PATH, or install micromamba: $*"
    note "installing $* in $prefix"
    quietly micromamba create --yes --prefix "$prefix" --channel conda-forge "$@"
    echo "$*" >"$prefix/.specs"
  fi
  PATH=$prefix/bin:$PATH
}

require_ruby() {
  [[ $(ruby --version 2>/dev/null) == "ruby 4.0."* ]] || require_conda ruby ruby=4.0
}

# configure [CMAKE_OPTION...]: a build directory that exists keeps its generator and compilers.
configure() {
  require_packages "${build_packages[@]}"
  local options=("$@")
  if [[ ! -f $build_dir/CMakeCache.txt ]]; then
    if command -v ninja >/dev/null; then options+=(-G Ninja); fi
    if command -v clang++-19 >/dev/null; then
      options+=(-DCMAKE_C_COMPILER=clang-19 -DCMAKE_CXX_COMPILER=clang++-19)
    fi
  elif (($# == 0)) && [[ -f $build_dir/build.ninja || -f $build_dir/Makefile ]]; then
    return
  fi
  quietly cmake -S "$root" -B "$build_dir" "${options[@]}"
}

# build TARGET [CMAKE_OPTION...]: scripts that start together take turns.
build() {
  mkdir -p "$build_dir"
  (
    flock 9
    configure "${@:2}"
    [[ -x $build_dir/bin/heddle ]] || note "building; the first time takes several minutes"
    quietly cmake --build "$build_dir" --parallel "$(nproc)" --target "$1"
  ) 9>"$build_dir/.lock"
}
