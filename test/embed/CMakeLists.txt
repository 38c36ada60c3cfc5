# Tests of Heddle as another project meets it: installed, packaged, or built as a subproject.
set(environment
  SOURCE_DIR=${PROJECT_SOURCE_DIR}
  BUILD_DIR=${PROJECT_BINARY_DIR}
  PREFIX=${CMAKE_CURRENT_BINARY_DIR}/prefix
  LLVM_TOOLS_DIR=${LLVM_TOOLS_BINARY_DIR})

function(heddle_add_embed_test name script)
  add_test(NAME embed.${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install/${script}.sh ${ARGN})
  set_tests_properties(embed.${name} PROPERTIES
    ENVIRONMENT "${environment}" LABELS embed TIMEOUT 900)
endfunction()

heddle_add_embed_test(install install)
set_tests_properties(embed.install PROPERTIES FIXTURES_SETUP installed_tree)

foreach(name pkg_config cmake_package command)
  heddle_add_embed_test(${name} ${name})
  set_tests_properties(embed.${name} PROPERTIES FIXTURES_REQUIRED installed_tree)
endforeach()

# Each folder with a CMakeLists.txt is a project of its own, with its own tests.
file(GLOB projects CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)
list(TRANSFORM projects REPLACE "/.*" "")
foreach(name IN LISTS projects)
  heddle_add_embed_test(${name} project ${CMAKE_CURRENT_SOURCE_DIR}/${name})
  set_tests_properties(embed.${name} PROPERTIES FIXTURES_REQUIRED installed_tree)
endforeach()

foreach(name packages runtime_only subproject)
  heddle_add_embed_test(${name} ${name})
endforeach()
# Both write the build directory's install manifest.
set_tests_properties(embed.install embed.packages PROPERTIES RESOURCE_LOCK install_manifest)
