add_executable(heddle-ir heddle_ir.cpp)
target_link_libraries(heddle-ir PRIVATE heddle_backend)

heddle_add_run_line_tests(backend ${CMAKE_CURRENT_SOURCE_DIR})
