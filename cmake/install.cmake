# Install rules: headers, the CMake package, a pkg-config file and a CPack archive. Every path in them is
# relative, so the installed tree can be moved.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder ${CMAKE_INSTALL_DATADIR}/cmake/lanewise)
set(pkgconfig_folder ${CMAKE_INSTALL_DATADIR}/pkgconfig)
set(documents_folder ${CMAKE_INSTALL_DATADIR}/doc/lanewise)

install(DIRECTORY include/lanewise TYPE INCLUDE)
install(FILES LICENSE DESTINATION ${documents_folder})
install(TARGETS lanewise lanewise_native EXPORT lanewise-targets
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT lanewise-targets NAMESPACE lanewise:: DESTINATION ${package_folder})

# A downloaded xsimd is shipped in a folder of ours, where it cannot overwrite another version.
get_target_property(xsimd_license xsimd LANEWISE_LICENSE)
if(xsimd_license)
  set(bundles_xsimd TRUE)
  get_target_property(xsimd_headers xsimd INTERFACE_INCLUDE_DIRECTORIES)
  set(third_party ${CMAKE_INSTALL_INCLUDEDIR}/lanewise/third_party)
  install(DIRECTORY ${xsimd_headers}/xsimd DESTINATION ${third_party})
  install(FILES ${xsimd_license} DESTINATION ${documents_folder} RENAME LICENSE.xsimd OPTIONAL)
  add_library(lanewise_bundled_xsimd INTERFACE)
  set_target_properties(lanewise_bundled_xsimd PROPERTIES EXPORT_NAME bundled_xsimd)
  install(TARGETS lanewise_bundled_xsimd EXPORT lanewise-targets INCLUDES DESTINATION ${third_party})
  set(pkgconfig_flags "-isystem \${includedir}/lanewise/third_party")
  set(pkgconfig_requires "")
else()
  set(bundles_xsimd FALSE)
  set(pkgconfig_flags "")
  set(pkgconfig_requires "xsimd >= 14.2")
endif()

configure_file(cmake/lanewise-config.cmake.in lanewise-config.cmake @ONLY)
write_basic_package_version_file(lanewise-config-version.cmake
                                 COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)
install(FILES ${PROJECT_BINARY_DIR}/lanewise-config.cmake ${PROJECT_BINARY_DIR}/lanewise-config-version.cmake
              cmake/lanewise-dispatch.cmake
        DESTINATION ${package_folder})

if(LANEWISE_OPENMP AND OpenMP_CXX_FOUND)
  set(pkgconfig_openmp -fopenmp)
endif()
file(RELATIVE_PATH pkgconfig_to_headers
     ${CMAKE_INSTALL_FULL_DATADIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/lanewise.pc.in lanewise.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/lanewise.pc DESTINATION ${pkgconfig_folder})

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME lanewise-${PROJECT_VERSION})
  set(CPACK_PACKAGE_VENDOR "The lanewise authors")
  set(CPACK_SOURCE_GENERATOR "")
  include(CPack)
endif()
