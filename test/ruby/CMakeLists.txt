add_subdirectory(syntax)

heddle_add_catch_test(analysis_test analysis_test.cpp LIBRARIES heddle_ruby)
target_compile_options(analysis_test PRIVATE -O0)
target_compile_definitions(analysis_test PRIVATE
                           LANGUAGE_PAGE="${PROJECT_SOURCE_DIR}/docs/language.md")

add_test(NAME list_of_methods
         COMMAND heddle run ${PROJECT_SOURCE_DIR}/scripts/list_methods.rb --check)
