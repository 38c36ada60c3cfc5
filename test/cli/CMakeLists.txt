heddle_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
heddle_add_catch_test(cli_test ${sources} LIBRARIES heddle_fixtures)
target_compile_options(cli_test PRIVATE -O0)
target_compile_definitions(cli_test PRIVATE HEDDLE_COMMAND="$<TARGET_FILE:heddle>"
                           HEDDLE_FIXTURES="${PROJECT_SOURCE_DIR}/fixtures")
add_dependencies(cli_test heddle)
