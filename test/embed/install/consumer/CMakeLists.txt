# A project that uses Heddle in one of three ways.
cmake_minimum_required(VERSION 3.22)
project(consumer C)

if(WAY STREQUAL "package")
  find_package(heddle 0.1 REQUIRED COMPONENTS runtime safepoints)
elseif(WAY STREQUAL "fetch")
  include(FetchContent)
  FetchContent_Declare(heddle GIT_REPOSITORY ${LOCATION} GIT_TAG main)
  FetchContent_MakeAvailable(heddle)
else()
  add_subdirectory(${LOCATION} _deps/heddle-build)
endif()

foreach(target heddle::runtime heddle::safepoints heddle::plugin heddle::heddle)
  if(NOT TARGET ${target})
    message(FATAL_ERROR "${target} is missing")
  endif()
endforeach()

add_executable(app main.c squares.c)
target_link_libraries(app PRIVATE heddle::runtime)
