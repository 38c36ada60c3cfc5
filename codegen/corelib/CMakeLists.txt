heddle_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
add_library(heddle_corelib STATIC ${sources})
heddle_group_by_directory(heddle_corelib
  enumerable/lazy.cpp enumerable/searches.cpp hash/set.cpp io/string_io.cpp numeric/integer_class.cpp
  numeric/numeric_class.cpp object/method.cpp regexp/regexp_class.cpp regexp/substitution.cpp
  string/string_class.cpp thread/monitor.cpp thread/wait.cpp)
target_include_directories(heddle_corelib PUBLIC ${PROJECT_SOURCE_DIR}/codegen)
target_link_libraries(heddle_corelib PUBLIC heddle::runtime heddle_gmp heddle_onig)
# A built-in method keeps its frame while it calls others, so that backtraces can name it.
# Objects are reached both as their own types and as rows of words.
target_compile_options(heddle_corelib PRIVATE
  -fno-optimize-sibling-calls -fno-strict-aliasing -fno-semantic-interposition)
