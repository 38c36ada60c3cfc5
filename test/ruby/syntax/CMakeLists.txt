heddle_add_catch_test(syntax_test parser_test.cpp tree_text.cpp LIBRARIES heddle_ruby_syntax)
target_compile_options(syntax_test PRIVATE -O0)
