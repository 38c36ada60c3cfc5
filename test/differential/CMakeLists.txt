# Without ruby, the reference is the JIT's first tier, which LLVM does not optimise.
add_test(NAME differential
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/compare $<TARGET_FILE:heddle> ${CMAKE_CURRENT_BINARY_DIR}
                 1 2 $<TARGET_FILE:heddle> run --tiering off)
set_tests_properties(differential PROPERTIES TIMEOUT 600)
