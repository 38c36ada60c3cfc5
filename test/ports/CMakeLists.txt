# The runtime's tests on AArch64, without mimalloc and libunwind, which need a foreign architecture's
# packages.
find_program(HEDDLE_AARCH64_CXX aarch64-linux-gnu-g++)
find_program(HEDDLE_QEMU_AARCH64 qemu-aarch64)
if(NOT HEDDLE_AARCH64_CXX OR NOT HEDDLE_QEMU_AARCH64)
  message(STATUS "Not testing AArch64: that needs g++-aarch64-linux-gnu and qemu-user")
  return()
endif()

# The emulator keeps a record per page of address space, which the tests of many stacks outgrow.
# It also ignores limits on address space, and cannot start threads after a fork.
add_test(NAME ports/aarch64
  COMMAND ${CMAKE_CTEST_COMMAND} --build-and-test ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_BINARY_DIR}/aarch64
          --build-generator ${CMAKE_GENERATOR} --build-target runtime_tests --build-noclean
          --build-options --toolchain ${CMAKE_CURRENT_SOURCE_DIR}/aarch64.cmake
          -DHEDDLE_CODEGEN=OFF -DHEDDLE_TESTS=ON -DHEDDLE_MIMALLOC=OFF -DHEDDLE_WERROR=${HEDDLE_WERROR}
          -DCMAKE_UNITY_BUILD=ON -DCatch2_DIR=${Catch2_DIR}
          --test-command ${HEDDLE_QEMU_AARCH64} -L /usr/aarch64-linux-gnu bin/runtime_tests "~[many]~[fork]")
set_tests_properties(ports/aarch64 PROPERTIES TIMEOUT 1200 PROCESSORS 2 FIXTURES_SETUP aarch64_build)

# The heap and the stack guards on larger pages. Tests that measure memory are left out, because the
# emulator reports it in the host's pages.
foreach(page_size 16384 65536)
  add_test(NAME ports/aarch64_${page_size}_byte_pages
    COMMAND ${HEDDLE_QEMU_AARCH64} -p ${page_size} -L /usr/aarch64-linux-gnu
            ${CMAKE_CURRENT_BINARY_DIR}/aarch64/bin/runtime_tests
            --filenames-as-tags
            "[#gc_liveness_test],[#gc_death_test],[#gc_pacing_test],[#stack_test][death]")
  set_tests_properties(ports/aarch64_${page_size}_byte_pages PROPERTIES
    FIXTURES_REQUIRED aarch64_build TIMEOUT 600)
endforeach()
