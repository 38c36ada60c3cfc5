# Weft, a tiny statically typed language on Heddle. docs/embedding.md walks through it.
cmake_minimum_required(VERSION 3.22)
project(weft LANGUAGES C CXX)
set(CMAKE_CXX_STANDARD 20)
find_package(heddle REQUIRED)
enable_testing()

add_executable(weft main.cpp compiler.cpp)
target_link_libraries(weft PRIVATE heddle::safepoints)

add_custom_command(OUTPUT example.o
  COMMAND weft compile ${CMAKE_CURRENT_SOURCE_DIR}/example.weft example.o
  DEPENDS weft example.weft VERBATIM)
add_executable(example example.o)
set_target_properties(example PROPERTIES LINKER_LANGUAGE C)
target_link_libraries(example PRIVATE heddle::runtime)

# One worker needs preemption; the stress and the verifier need every barrier.
foreach(workers 1 4)
  add_test(NAME jit_${workers} COMMAND weft run ${CMAKE_CURRENT_SOURCE_DIR}/example.weft)
  add_test(NAME ahead_of_time_${workers} COMMAND example)
  set_tests_properties(jit_${workers} ahead_of_time_${workers} PROPERTIES
    ENVIRONMENT "HEDDLE_WORKERS=${workers};HEDDLE_GC_STRESS=1000;HEDDLE_GC_VERIFY=1"
    PASS_REGULAR_EXPRESSION "^200020000\n1\n$"
    TIMEOUT 120)
endforeach()

add_test(NAME type_error COMMAND weft run ${CMAKE_CURRENT_SOURCE_DIR}/type_error.weft)
set_tests_properties(type_error PROPERTIES
  PASS_REGULAR_EXPRESSION "type_error.weft:5: expected int, not Cell")
