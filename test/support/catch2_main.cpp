// Catch2 version 2 is header-only, so its runner is compiled here.
#define CATCH_CONFIG_MAIN
#include <catch2/catch.hpp>
