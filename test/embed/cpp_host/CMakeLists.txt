# A C++ program that has its own threads, signal handlers, allocator and exceptions.
cmake_minimum_required(VERSION 3.22)
project(cpp_host LANGUAGES CXX)
find_package(heddle REQUIRED)
enable_testing()

add_executable(host main.cpp)
target_compile_features(host PRIVATE cxx_std_20)
target_compile_options(host PRIVATE -O2 -Wall -Wextra -Werror)
target_link_libraries(host PRIVATE heddle::runtime)
add_test(NAME host COMMAND host)
set_tests_properties(host PROPERTIES TIMEOUT 120)
