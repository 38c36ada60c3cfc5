find_package(Python3 REQUIRED COMPONENTS Interpreter)
foreach(topic trace debugger)
  add_test(NAME observe_${topic}
           COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/${topic}_test.py)
  set_tests_properties(observe_${topic} PROPERTIES
    TIMEOUT 600 SKIP_REGULAR_EXPRESSION "\nOK \\(skipped="
    ENVIRONMENT HEDDLE=$<TARGET_FILE:heddle>)
endforeach()
