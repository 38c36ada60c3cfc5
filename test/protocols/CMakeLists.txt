# The runtime's own sources, compiled to run on the simulated machine of checker/.
set(here ${CMAKE_CURRENT_SOURCE_DIR})
set(runtime_dir ${PROJECT_SOURCE_DIR}/runtime)
set(CMAKE_POSITION_INDEPENDENT_CODE OFF)
include_directories(${here} ${runtime_dir} ${runtime_dir}/include)

add_library(simulated INTERFACE)
target_compile_definitions(simulated INTERFACE HEDDLE_CONTEXT_ASSEMBLY)
target_compile_options(simulated INTERFACE $<$<COMPILE_LANGUAGE:CXX>:
  -O1 -g1 -gdwarf-4 -UNDEBUG -fno-rtti -femulated-tls -fsanitize=thread
  -fno-sanitize-thread-func-entry-exit>
  "$<$<COMPILE_LANGUAGE:CXX>:SHELL:-include ${here}/checker/prelude.h>")

heddle_sources(sources ${here}/checker)
add_library(protocol_checker OBJECT ${sources})
file(STRINGS checker/system.cpp wrappers REGEX "__wrap_")
list(JOIN wrappers " " wrappers)
string(REGEX MATCHALL "__wrap_[a-z_]+" wrappers "${wrappers}")
list(TRANSFORM wrappers REPLACE "__wrap_" "LINKER:--wrap=")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS checker/system.cpp)
target_link_options(protocol_checker INTERFACE -no-pie LINKER:-z,now ${wrappers})

heddle_sources(sources ${here}/scenarios)
add_library(protocol_scenarios OBJECT ${sources})
target_link_libraries(protocol_scenarios PRIVATE simulated)

# Linting the rest would find nothing new.
set(CMAKE_EXPORT_COMPILE_COMMANDS OFF)

# Sets `copy` to the path, below `directory`, of the runtime's `file` with `edits` made.
function(add_edited_copy copy directory file edits)
  set(path ${CMAKE_CURRENT_BINARY_DIR}/${directory}/${file})
  file(GENERATE OUTPUT ${path}.edits CONTENT "${edits}")
  add_custom_command(OUTPUT ${path}
    COMMAND ${CMAKE_COMMAND} -DSOURCE=${runtime_dir}/${file} -DCOPY=${path} -DEDITS=${path}.edits
            -P ${here}/rewrite.cmake
    DEPENDS ${runtime_dir}/${file} ${path}.edits ${here}/rewrite.cmake)
  set(${copy} ${path} PARENT_SCOPE)
endfunction()

function(add_checker name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE protocol_checker protocol_scenarios simulated_runtime)
endfunction()

macro(shrink file constant value)
  list(APPEND shrunk_files ${file})
  string(APPEND edits_of_${file} "edit([[ ${constant} = [^;]+]] [[ ${constant} = ${value}]])\n")
endmacro()

# The faulty object file takes the place of the archive's.
add_custom_target(protocol_faults)
function(plant name scenario file pattern replacement)
  add_edited_copy(copy ${name} ${file}
                  "${edits_of_${file}}edit([=[${pattern}]=] [=[${replacement}]=])\n")
  add_checker(fault_${name} ${copy})
  target_compile_options(fault_${name} PRIVATE -w)
  add_dependencies(protocol_faults fault_${name})
  add_test(NAME protocols/fault/${name} COMMAND fault_${name} ${scenario})
  # A fault that shows on the default schedule would say nothing about the search.
  set_tests_properties(protocols/fault/${name} PROPERTIES
    PASS_REGULAR_EXPRESSION "FAILED with [1-9] deviations" TIMEOUT 600)
endfunction()

include(edits.cmake)

heddle_sources(sources ${runtime_dir})
list(REMOVE_DUPLICATES shrunk_files)
foreach(file ${shrunk_files})
  add_edited_copy(copy shrunk ${file} "${edits_of_${file}}")
  list(REMOVE_ITEM sources ${runtime_dir}/${file})
  list(APPEND sources ${copy})
endforeach()
add_library(simulated_runtime STATIC ${sources} ${runtime_dir}/context/switch_x86_64.S)
target_link_libraries(simulated_runtime PUBLIC simulated)
# Not a unity build, since a fault replaces one object file.
target_precompile_headers(simulated_runtime PRIVATE
  $<$<COMPILE_LANGUAGE:CXX>:${here}/standard_headers.h>)

add_checker(check_protocols)
foreach(protocol run_queue wait idle pause mark sweep priority)
  add_test(NAME protocols/${protocol} COMMAND check_protocols ${protocol}.)
  set_tests_properties(protocols/${protocol} PROPERTIES TIMEOUT 600)
endforeach()
