# The installed tree, its pkg-config and CMake packages, and CPack.
#
# Nothing installed names the prefix, so the tree can be moved. The library directory is always
# `lib`, because `heddle build` looks for its archives in ../lib.
include(CMakePackageConfigHelpers)
set(package_dir lib/cmake/heddle)

install(TARGETS heddle_runtime EXPORT heddle ARCHIVE DESTINATION lib)
install(DIRECTORY runtime/include/heddle DESTINATION include)
install(EXPORT heddle NAMESPACE heddle:: DESTINATION ${package_dir} FILE heddleTargets.cmake)
install(FILES runtime/diag/heddle-gdb.py DESTINATION share/heddle)
install(FILES LICENSE DESTINATION share/doc/heddle)

set(plugin_variable "")
if(HEDDLE_CODEGEN)
  set_target_properties(heddle PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  set_target_properties(heddle_safepoints_plugin PROPERTIES EXPORT_NAME plugin)
  install(TARGETS heddle heddle_safepoints_plugin EXPORT heddle
          RUNTIME DESTINATION bin LIBRARY DESTINATION lib)
  install(TARGETS heddle_corelib heddle_safepoints ARCHIVE DESTINATION lib)
  install(DIRECTORY codegen/safepoint/include/heddle DESTINATION include)
  set(plugin_variable "plugin=\${libdir}/heddle-safepoints.so")
endif()

list(JOIN HEDDLE_RUNTIME_LINK_FLAGS " " link_flags)
configure_file(cmake/heddle.pc.in heddle.pc @ONLY)
configure_package_config_file(cmake/heddleConfig.cmake.in heddleConfig.cmake
                              INSTALL_DESTINATION ${package_dir})
write_basic_package_version_file(heddleConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/heddle.pc DESTINATION lib/pkgconfig)
install(FILES ${PROJECT_BINARY_DIR}/heddleConfig.cmake
              ${PROJECT_BINARY_DIR}/heddleConfigVersion.cmake DESTINATION ${package_dir})

if(PROJECT_IS_TOP_LEVEL)
  # An archive's users link what it needs, so the package depends on development packages.
  set(depends g++)
  if(HEDDLE_MIMALLOC)
    list(APPEND depends libmimalloc-dev)
  endif()
  if(HEDDLE_LIBUNWIND)
    list(APPEND depends libunwind-dev)
  endif()
  if(HEDDLE_CODEGEN)
    list(APPEND depends libgmp-dev libonig-dev)
    # dpkg-shlibdeps does not always find this one.
    list(APPEND depends libllvm${LLVM_VERSION_MAJOR})
    set(CPACK_DEBIAN_PACKAGE_SUGGESTS "llvm-${LLVM_VERSION_MAJOR}-dev, clang-${LLVM_VERSION_MAJOR}")
  endif()
  list(JOIN depends ", " CPACK_DEBIAN_PACKAGE_DEPENDS)
  set(CPACK_GENERATOR DEB TGZ)
  set(CPACK_PACKAGE_CONTACT "The Heddle authors")
  set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  include(CPack)
endif()
