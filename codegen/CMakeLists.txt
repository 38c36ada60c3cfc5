include_directories(${CMAKE_CURRENT_SOURCE_DIR})

add_subdirectory(safepoint)
add_subdirectory(corelib)
add_subdirectory(ruby)
add_subdirectory(backend)
add_subdirectory(cli)
