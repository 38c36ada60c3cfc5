# One C program, built by stock clang with the plug-in and by GCC with polls written by hand.
cmake_minimum_required(VERSION 3.22)
project(c_program LANGUAGES C)
find_package(heddle REQUIRED)
find_program(CLANG clang REQUIRED)
find_program(GCC gcc REQUIRED)
enable_testing()

function(add_program name compiler)
  add_custom_command(OUTPUT ${name}.o
    COMMAND ${compiler} ${ARGN} -Wall -Wextra -Werror -fPIE -c ${CMAKE_CURRENT_SOURCE_DIR}/main.c
            "-I$<JOIN:$<TARGET_PROPERTY:heddle::runtime,INTERFACE_INCLUDE_DIRECTORIES>,;-I>"
            -o ${name}.o
    DEPENDS main.c COMMAND_EXPAND_LISTS VERBATIM)
  add_executable(${name} ${name}.o)
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE C)
  target_link_libraries(${name} PRIVATE heddle::runtime)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 120)
endfunction()

foreach(level 0 1 2 3 s z)
  add_program(clang_O${level} ${CLANG} -O${level} -fpass-plugin=$<TARGET_FILE:heddle::plugin>)
endforeach()
add_program(gcc_manual_polls ${GCC} -O2 -DMANUAL_POLLS)
