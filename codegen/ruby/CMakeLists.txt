add_subdirectory(syntax)

heddle_sources(sources analysis emit ir)
add_library(heddle_ruby STATIC compile.cpp ${sources})
heddle_group_by_directory(heddle_ruby)
# The emitter reads the core library's layouts from its headers, and calls none of its code.
target_link_libraries(heddle_ruby PUBLIC heddle_ruby_syntax PRIVATE heddle_llvm heddle::runtime)
target_compile_options(heddle_ruby PRIVATE -Wno-invalid-offsetof)
