# Both copies of the kernels come from the clang that matches the plug-in. Aligning their loops
# keeps the luck of code placement out of the comparison.
set(compile ${LLVM_TOOLS_BINARY_DIR}/clang -O2 -fPIE -falign-functions=64 -falign-loops=64
    -c ${CMAKE_CURRENT_SOURCE_DIR}/kernels.c)
add_custom_command(OUTPUT without_polls.o COMMAND ${compile} -o without_polls.o
  DEPENDS kernels.c kernels.h)
add_custom_command(OUTPUT with_polls.o
  COMMAND ${compile} -DWITH_POLLS -fpass-plugin=$<TARGET_FILE:heddle_safepoints_plugin> -o with_polls.o
  DEPENDS kernels.c kernels.h heddle_safepoints_plugin)

add_executable(heddle-bench-polls main.c without_polls.o with_polls.o)
target_include_directories(heddle-bench-polls PRIVATE ${PROJECT_SOURCE_DIR}/runtime/include)
target_link_libraries(heddle-bench-polls PRIVATE m)

# One round, for the checksums.
add_test(NAME bench/polls COMMAND heddle-bench-polls 1)
