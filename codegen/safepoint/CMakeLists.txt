# The pass, as a library for other compilers and as a plug-in for clang and opt.
set(runtime_headers ${PROJECT_SOURCE_DIR}/runtime/include)

add_library(heddle_safepoint_passes OBJECT
  keep_alive.cpp loops.cpp lowering.cpp markers.cpp migration.cpp passes.cpp placement.cpp
  recursion.cpp strips.cpp thread_block.cpp)
target_include_directories(heddle_safepoint_passes PRIVATE include ${runtime_headers})
target_link_libraries(heddle_safepoint_passes PRIVATE heddle_llvm_headers)

# The plug-in takes LLVM from the process that loads it.
add_library(heddle_safepoints_plugin MODULE plugin.cpp $<TARGET_OBJECTS:heddle_safepoint_passes>)
add_library(heddle::plugin ALIAS heddle_safepoints_plugin)
set_target_properties(heddle_safepoints_plugin PROPERTIES PREFIX "" OUTPUT_NAME heddle-safepoints)
target_include_directories(heddle_safepoints_plugin PRIVATE include)
target_compile_definitions(heddle_safepoints_plugin PRIVATE HEDDLE_VERSION="${PROJECT_VERSION}")
target_link_libraries(heddle_safepoints_plugin PRIVATE heddle_llvm_headers)

# A JIT needs the address of every function that the runtime's headers declare.
file(GLOB headers CONFIGURE_DEPENDS ${runtime_headers}/heddle/*.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${headers})
set(functions "")
foreach(header IN LISTS headers)
  file(READ ${header} text)
  string(REGEX MATCHALL "\nHD_API [^(;]*hd_[a-z0-9_]+\\(" declarations "${text}")
  list(TRANSFORM declarations REPLACE ".*(hd_[a-z0-9_]+)\\($" "HEDDLE_RUNTIME_FUNCTION(\\1)\n")
  string(APPEND functions ${declarations})
endforeach()
file(CONFIGURE OUTPUT runtime_functions.inc CONTENT "${functions}")

add_library(heddle_safepoints STATIC orc.cpp $<TARGET_OBJECTS:heddle_safepoint_passes>)
add_library(heddle::safepoints ALIAS heddle_safepoints)
target_include_directories(heddle_safepoints
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_features(heddle_safepoints INTERFACE cxx_std_17)
target_link_libraries(heddle_safepoints PUBLIC heddle_runtime heddle_llvm)
