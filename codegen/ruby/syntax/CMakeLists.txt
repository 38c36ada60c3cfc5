heddle_sources(sources .)
add_library(heddle_ruby_syntax STATIC ${sources})
set_target_properties(heddle_ruby_syntax PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(heddle_ruby_syntax PUBLIC ${PROJECT_SOURCE_DIR}/codegen)
