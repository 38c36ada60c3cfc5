heddle_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
add_library(heddle_backend STATIC ${sources})
target_include_directories(heddle_backend PUBLIC ${PROJECT_SOURCE_DIR}/codegen)
target_link_libraries(heddle_backend PUBLIC heddle::safepoints heddle_corelib)

# The JIT finds the core library and the runtime among the executable's own dynamic symbols.
target_link_options(heddle_backend INTERFACE -rdynamic
  "LINKER:--whole-archive,$<TARGET_FILE:heddle_corelib>,$<TARGET_FILE:heddle_runtime>,--no-whole-archive")

# What follows the two archives when `heddle build` links a program. Archives that were compiled
# with sanitizers or for coverage need those flags again.
string(REGEX MATCHALL "-fsanitize=[a-z,-]+|--coverage" instrumentation "${CMAKE_CXX_FLAGS}")
string(JOIN " " link_flags ${instrumentation} -lgmp -lonig -lm ${HEDDLE_RUNTIME_LINK_FLAGS})
set_property(SOURCE linker.cpp PROPERTY COMPILE_DEFINITIONS HEDDLE_PROGRAM_LINK_FLAGS="${link_flags}")
