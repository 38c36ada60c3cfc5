heddle_sources(sources .)
add_library(heddle_ruby_syntax STATIC ${sources})
target_include_directories(heddle_ruby_syntax PUBLIC ${PROJECT_SOURCE_DIR}/codegen)
