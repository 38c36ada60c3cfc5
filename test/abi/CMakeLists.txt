add_test(NAME abi COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check.sh ${LLVM_TOOLS_BINARY_DIR}/clang
                          $<TARGET_FILE:heddle_runtime>)
