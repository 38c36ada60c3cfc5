heddle_sources(sources fixtures)
add_library(heddle_fixtures STATIC ${sources})
target_include_directories(heddle_fixtures PUBLIC ${PROJECT_SOURCE_DIR}/codegen)
target_link_libraries(heddle_fixtures PUBLIC Threads::Threads)
target_compile_options(heddle_fixtures PRIVATE -O1)
set_target_properties(heddle_fixtures PROPERTIES UNITY_BUILD ON)

add_executable(heddle main.cpp command_line.cpp explore.cpp)
add_executable(heddle::heddle ALIAS heddle)
target_include_directories(heddle SYSTEM PRIVATE ${HEDDLE_CLI11_INCLUDE_DIR})
target_link_libraries(heddle PRIVATE heddle_fixtures heddle_ruby heddle_backend heddle_llvm_headers)
# CLI11 runs once, for microseconds, and is slow to optimise.
set_source_files_properties(command_line.cpp PROPERTIES
  COMPILE_OPTIONS -O0 COMPILE_DEFINITIONS HEDDLE_VERSION="${PROJECT_VERSION}")
