add_library(heddle_runtime INTERFACE)
add_library(heddle::runtime ALIAS heddle_runtime)
target_include_directories(heddle_runtime INTERFACE include)
