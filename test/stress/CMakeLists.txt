file(GLOB sources CONFIGURE_DEPENDS *.c)
heddle_add_polled_executable(heddle-stress ${sources})

add_test(NAME stress COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/torture.py
                             --bin ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} 0.33)
set_tests_properties(stress PROPERTIES TIMEOUT 300)
