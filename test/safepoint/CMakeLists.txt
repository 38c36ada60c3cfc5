# Each test is a file of IR or C that holds its own commands and FileCheck patterns.
foreach(tool_and_package FileCheck:llvm-%-tools opt:llvm-% clang:clang-%)
  string(REPLACE "%" ${LLVM_VERSION_MAJOR} tool_and_package ${tool_and_package})
  string(REPLACE ":" ";" tool_and_package ${tool_and_package})
  list(GET tool_and_package 0 tool)
  if(NOT EXISTS ${LLVM_TOOLS_BINARY_DIR}/${tool})
    list(GET tool_and_package 1 package)
    heddle_missing("${tool} for its tests (or -DHEDDLE_TESTS=OFF)" ${package})
  endif()
endforeach()

# Registers each file below `directory` that has RUN lines as the test `prefix/NAME`.
function(heddle_add_run_line_tests prefix directory)
  string(REGEX MATCHALL "-fsanitize=[a-z,-]+|--coverage" instrumentation "${CMAKE_CXX_FLAGS}")
  string(JOIN " " link_flags ${HEDDLE_RUNTIME_LINK_FLAGS} ${instrumentation})
  set(environment
    PLUGIN=$<TARGET_FILE:heddle_safepoints_plugin>
    RUNTIME_INCLUDE_DIR=${PROJECT_SOURCE_DIR}/runtime/include
    RUNTIME_ARCHIVE=$<TARGET_FILE:heddle_runtime>
    RUNTIME_LINK_FLAGS=${link_flags})
  file(GLOB tests CONFIGURE_DEPENDS ${directory}/*.ll ${directory}/*.test)
  foreach(test IN LISTS tests)
    get_filename_component(name ${test} NAME_WE)
    add_test(NAME ${prefix}/${name} COMMAND ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/run_lines.sh ${test})
    set_tests_properties(${prefix}/${name} PROPERTIES
      TIMEOUT 120
      ENVIRONMENT "${environment}"
      ENVIRONMENT_MODIFICATION "PATH=path_list_prepend:${LLVM_TOOLS_BINARY_DIR};PATH=path_list_prepend:${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
  endforeach()
endfunction()

heddle_add_run_line_tests(safepoint ${CMAKE_CURRENT_SOURCE_DIR})
