# Finds what the chosen options need, and names the package to install when something is missing.
function(heddle_missing what package)
  message(FATAL_ERROR "Heddle needs ${what}. On Debian or Ubuntu: apt-get install ${package}")
endfunction()

# Defines the imported target `target` from one header and one library.
function(heddle_require_library target header library package)
  find_path(HEDDLE_${library}_INCLUDE_DIR ${header})
  find_library(HEDDLE_${library}_LIBRARY ${library})
  if(NOT HEDDLE_${library}_INCLUDE_DIR OR NOT HEDDLE_${library}_LIBRARY)
    heddle_missing("lib${library}" ${package})
  endif()
  add_library(${target} UNKNOWN IMPORTED)
  set_target_properties(${target} PROPERTIES
    IMPORTED_LOCATION ${HEDDLE_${library}_LIBRARY}
    INTERFACE_INCLUDE_DIRECTORIES ${HEDDLE_${library}_INCLUDE_DIR})
endfunction()

find_package(Threads REQUIRED)

if(HEDDLE_CODEGEN)
  find_package(LLVM CONFIG QUIET HINTS /usr/lib/llvm-19 /usr/lib/llvm-22)
  if(NOT LLVM_FOUND OR LLVM_VERSION_MAJOR LESS 19)
    unset(LLVM_DIR CACHE)
    heddle_missing("LLVM 19 or later" llvm-19-dev)
  endif()
  add_library(heddle_llvm_headers INTERFACE)
  target_include_directories(heddle_llvm_headers SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
  add_library(heddle_llvm INTERFACE)
  target_link_libraries(heddle_llvm INTERFACE heddle_llvm_headers LLVM)

  heddle_require_library(heddle_gmp gmp.h gmp libgmp-dev)
  heddle_require_library(heddle_onig oniguruma.h onig libonig-dev)
  find_path(HEDDLE_CLI11_INCLUDE_DIR CLI/CLI.hpp)
  if(NOT HEDDLE_CLI11_INCLUDE_DIR)
    heddle_missing(CLI11 libcli11-dev)
  endif()
endif()

if(HEDDLE_TESTS)
  find_package(Catch2 CONFIG QUIET)
  if(NOT Catch2_FOUND)
    heddle_missing("Catch2 for its tests (or -DHEDDLE_TESTS=OFF)" catch2)
  endif()
endif()
