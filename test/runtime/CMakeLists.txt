# The tests are compiled once, and linked with the runtime on each back end.
heddle_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
add_library(runtime_test_objects OBJECT ${sources})
heddle_group_by_directory(runtime_test_objects)
set_target_properties(runtime_test_objects PROPERTIES UNITY_BUILD ON)
target_compile_options(runtime_test_objects PRIVATE -O1)
target_include_directories(runtime_test_objects PRIVATE
  ${PROJECT_SOURCE_DIR}/runtime ${PROJECT_SOURCE_DIR}/runtime/include)
target_compile_definitions(runtime_test_objects PRIVATE
  $<TARGET_PROPERTY:heddle_runtime,COMPILE_DEFINITIONS>)
target_link_libraries(runtime_test_objects PRIVATE heddle_catch)

function(heddle_add_runtime_tests name runtime context)
  add_executable(${name} $<TARGET_OBJECTS:runtime_test_objects>)
  target_link_libraries(${name} PRIVATE heddle_catch ${runtime})
  set(filter "")
  if(context STREQUAL "os_thread")
    # [os] tests ask which OS thread runs what, and [many] tests would need too many of them.
    set(filter "~[os]~[many]~[fork]")
  elseif(CMAKE_CXX_FLAGS MATCHES "-fsanitize=thread")
    # ThreadSanitizer loses track of a thread that forks. [platform] tests start the runtime after.
    set(filter "~[fork],[platform]")
  endif()
  add_test(NAME ${name} COMMAND ${name} ${filter})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600)
endfunction()

heddle_add_runtime_tests(runtime_tests heddle_runtime ${HEDDLE_CONTEXT})
if(HEDDLE_CODEGEN)
  foreach(context ucontext os_thread)
    heddle_add_runtime(heddle_runtime_${context} ${context})
    # Not in the compilation database twice: linting them again would find nothing new.
    set_target_properties(heddle_runtime_${context} PROPERTIES EXPORT_COMPILE_COMMANDS OFF UNITY_BUILD ON)
    heddle_add_runtime_tests(runtime_tests_${context} heddle_runtime_${context} ${context})
  endforeach()
endif()
