# The benchmarks are compiled the way an embedder's C is: by stock clang with the plug-in.
function(heddle_add_polled_executable name)
  set(objects "")
  foreach(source IN LISTS ARGN)
    get_filename_component(stem ${source} NAME_WE)
    get_filename_component(source ${source} ABSOLUTE)
    set(object ${CMAKE_CURRENT_BINARY_DIR}/${name}-${stem}.o)
    add_custom_command(OUTPUT ${object}
      COMMAND ${LLVM_TOOLS_BINARY_DIR}/clang -O2 -fPIE -Wall -Wextra $<$<BOOL:${HEDDLE_WERROR}>:-Werror>
              -fpass-plugin=$<TARGET_FILE:heddle_safepoints_plugin>
              -I${PROJECT_SOURCE_DIR}/runtime/include -MD -MF ${object}.d -c ${source} -o ${object}
      DEPENDS ${source} heddle_safepoints_plugin
      DEPFILE ${object}.d
      COMMAND_EXPAND_LISTS)
    list(APPEND objects ${object})
  endforeach()
  add_executable(${name} ${objects})
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE C)
  target_link_libraries(${name} PRIVATE heddle::runtime)
endfunction()

file(GLOB workloads CONFIGURE_DEPENDS workloads/*.c)
heddle_add_polled_executable(heddle-bench main.c ${workloads})
heddle_add_polled_executable(heddle-bench-collector collector.c)
heddle_add_polled_executable(heddle-bench-scaling scaling.c)

# A million started threads wait at once, within the kernel's default limits.
add_test(NAME bench/parked COMMAND heddle-bench parked)
set_tests_properties(bench/parked PROPERTIES PASS_REGULAR_EXPRESSION "^1000000\n$" TIMEOUT 300)
