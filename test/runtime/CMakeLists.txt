heddle_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
heddle_add_catch_test(runtime_tests ${sources} LIBRARIES heddle::runtime)
target_include_directories(runtime_tests PRIVATE ${PROJECT_SOURCE_DIR}/runtime)
target_compile_definitions(runtime_tests PRIVATE $<TARGET_PROPERTY:heddle_runtime,COMPILE_DEFINITIONS>)
