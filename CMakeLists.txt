cmake_minimum_required(VERSION 3.22)
project(heddle VERSION 0.1.0 LANGUAGES C CXX ASM
        DESCRIPTION "Preemptive green threads and a parallel collector, as a library")

option(HEDDLE_CODEGEN "Build the LLVM pass and the heddle command" ON)
include(CMakeDependentOption)
cmake_dependent_option(HEDDLE_TESTS "Build the tests and benchmarks" ${HEDDLE_CODEGEN}
                       PROJECT_IS_TOP_LEVEL OFF)
option(HEDDLE_INSTALL "Add the install rules" ${PROJECT_IS_TOP_LEVEL})
option(HEDDLE_WERROR "Treat compiler warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(cmake/Conventions.cmake)
include(cmake/Dependencies.cmake)

add_subdirectory(runtime)
if(HEDDLE_CODEGEN)
  add_subdirectory(codegen)
endif()
if(HEDDLE_INSTALL)
  include(cmake/Install.cmake)
endif()
if(HEDDLE_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()
