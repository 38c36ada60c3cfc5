#!/usr/bin/env bash
# The flags from pkg-config link the runtime into an executable and into a shared library.
source "$(dirname "$0")/common.sh"

link_with_pkg_config "$PREFIX" -- "$consumer/main.c" "$consumer/squares.c" -o app
expect_app_works ./app

link_with_pkg_config "$PREFIX" -- -shared -fPIC -Wl,--no-undefined "$consumer/squares.c" -o libsquares.so
cc "$consumer/main.c" "$scratch/libsquares.so" -o shared_app
expect_app_works ./shared_app

[[ -f $(PKG_CONFIG_PATH=$PREFIX/lib/pkgconfig pkg-config --variable=plugin heddle) ]] ||
  fail "the variable 'plugin' does not name the plug-in"
