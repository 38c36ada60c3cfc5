heddle_add_catch_test(cli_test command_test.cpp LIBRARIES heddle_fixtures)
target_compile_options(cli_test PRIVATE -O0)
target_compile_definitions(cli_test PRIVATE HEDDLE_COMMAND="$<TARGET_FILE:heddle>")
add_dependencies(cli_test heddle)
