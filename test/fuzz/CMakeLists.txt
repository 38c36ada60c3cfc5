# What the fuzzer once found is replayed in every build.
add_executable(fuzz_replay replay.cpp target.cpp)
target_include_directories(fuzz_replay PRIVATE ${PROJECT_SOURCE_DIR}/test)
target_compile_options(fuzz_replay PRIVATE -O0)
target_link_libraries(fuzz_replay PRIVATE heddle_ruby heddle_llvm)
file(GLOB regressions CONFIGURE_DEPENDS regressions/*)
add_test(NAME fuzz_replay COMMAND fuzz_replay ${regressions})
set_tests_properties(fuzz_replay PROPERTIES TIMEOUT 120)

# The fuzzer has an instrumented copy of the front end, and only scripts/fuzz builds it.
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  string(REPLACE "-DNDEBUG" "" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
  heddle_sources(front_end ${PROJECT_SOURCE_DIR}/codegen/ruby)
  add_executable(heddle-fuzz EXCLUDE_FROM_ALL mutator.cpp target.cpp ${front_end})
  set(instrumentation -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
  target_include_directories(heddle-fuzz PRIVATE ${PROJECT_SOURCE_DIR}/test
    ${PROJECT_SOURCE_DIR}/codegen ${PROJECT_SOURCE_DIR}/runtime/include)
  target_compile_definitions(heddle-fuzz PRIVATE _GLIBCXX_ASSERTIONS)
  target_compile_options(heddle-fuzz PRIVATE
    ${instrumentation} -O1 -gline-tables-only -Wno-invalid-offsetof)
  target_link_options(heddle-fuzz PRIVATE ${instrumentation})
  target_link_libraries(heddle-fuzz PRIVATE heddle_llvm)
  set_target_properties(heddle-fuzz PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  file(GLOB parser ${PROJECT_SOURCE_DIR}/codegen/ruby/syntax/*.cpp)
  set_source_files_properties(${parser} PROPERTIES UNITY_GROUP parser)
  set_target_properties(heddle-fuzz PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endif()
