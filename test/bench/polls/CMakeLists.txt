# All copies of the kernels come from the clang that matches the plug-in. Where a loop lies in a
# cache line changes its time by more than a poll does, so each side is built at four placements.
set(objects "")
foreach(padding 0 16 32 48)
  set(compile ${LLVM_TOOLS_BINARY_DIR}/clang -O2 -fPIE -falign-functions=64
      -fpatchable-function-entry=${padding},${padding} -c ${CMAKE_CURRENT_SOURCE_DIR}/kernels.c)
  add_custom_command(OUTPUT without_polls_${padding}.o
    COMMAND ${compile} -DKERNEL_SET=kWithoutPolls${padding} -o without_polls_${padding}.o
    DEPENDS kernels.c kernels.h data.h)
  add_custom_command(OUTPUT with_polls_${padding}.o
    COMMAND ${compile} -DKERNEL_SET=kWithPolls${padding} -o with_polls_${padding}.o
            -fpass-plugin=$<TARGET_FILE:heddle_safepoints_plugin>
    DEPENDS kernels.c kernels.h data.h heddle_safepoints_plugin)
  list(APPEND objects without_polls_${padding}.o with_polls_${padding}.o)
endforeach()

add_executable(heddle-bench-polls main.c data.c ${objects})
target_include_directories(heddle-bench-polls PRIVATE ${PROJECT_SOURCE_DIR}/runtime/include)
target_link_libraries(heddle-bench-polls PRIVATE m)

# One round, for the checksums.
add_test(NAME bench/polls COMMAND heddle-bench-polls 1)
