set(HEDDLE_CONTEXT assembly CACHE STRING "How stacks are switched: assembly, ucontext or os_thread")
set_property(CACHE HEDDLE_CONTEXT PROPERTY STRINGS assembly ucontext os_thread)
option(HEDDLE_MIMALLOC "Take the runtime's own memory from mimalloc, not from malloc" ON)
option(HEDDLE_LIBUNWIND "Walk stacks with libunwind, not by frame pointers alone" ON)

heddle_sources(sources platform context sched sync gc io fiber diag host)
if(HEDDLE_CONTEXT STREQUAL "assembly")
  string(REPLACE "arm64" "aarch64" processor ${CMAKE_SYSTEM_PROCESSOR})
  list(APPEND sources context/switch_${processor}.S)
elseif(NOT HEDDLE_CONTEXT MATCHES "^(ucontext|os_thread)$")
  message(FATAL_ERROR "HEDDLE_CONTEXT must be assembly, ucontext or os_thread")
endif()
add_library(heddle_runtime STATIC ${sources})
add_library(heddle::runtime ALIAS heddle_runtime)
set_target_properties(heddle_runtime PROPERTIES
  OUTPUT_NAME heddle EXPORT_NAME runtime CXX_VISIBILITY_PRESET hidden)
target_include_directories(heddle_runtime
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>
  PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_options(heddle_runtime PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fno-rtti>)
string(TOUPPER "HEDDLE_CONTEXT_${HEDDLE_CONTEXT}" context_macro)
target_compile_definitions(heddle_runtime PRIVATE ${context_macro})

# HEDDLE_RUNTIME_LINK_FLAGS is what follows libheddle.a on any link line. The order matters: the
# C and C++ libraries come first, so that mimalloc does not replace the host's malloc and operator
# new, nor libunwind its unwinder.
set(link_flags -pthread -lm -lstdc++)
if(HEDDLE_MIMALLOC OR HEDDLE_LIBUNWIND)
  set(link_flags -pthread -lm -Wl,--push-state,--no-as-needed,-lstdc++,-lgcc_s,-lc,--pop-state)
endif()
if(HEDDLE_MIMALLOC)
  heddle_require_library(heddle_mimalloc mimalloc.h mimalloc libmimalloc-dev)
  target_include_directories(heddle_runtime SYSTEM PRIVATE ${HEDDLE_mimalloc_INCLUDE_DIR})
  target_compile_definitions(heddle_runtime PRIVATE HEDDLE_USE_MIMALLOC)
  list(APPEND link_flags -lmimalloc)
endif()
if(HEDDLE_LIBUNWIND)
  heddle_require_library(heddle_libunwind libunwind.h unwind libunwind-dev)
  target_include_directories(heddle_runtime SYSTEM PRIVATE ${HEDDLE_unwind_INCLUDE_DIR})
  target_compile_definitions(heddle_runtime PRIVATE HEDDLE_USE_LIBUNWIND)
  list(APPEND link_flags -lunwind)
endif()
target_link_libraries(heddle_runtime PUBLIC ${link_flags})
set(HEDDLE_RUNTIME_LINK_FLAGS ${link_flags} CACHE INTERNAL "")
