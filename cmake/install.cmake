# Install rules, a relocatable package for find_package(bellows), and a CPack archive of both.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/bellows)

install(TARGETS bellows EXPORT bellows-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT bellows-targets NAMESPACE bellows:: DESTINATION ${package_dir})
install(DIRECTORY include/ TYPE INCLUDE)
install(FILES LICENSE_1_0.txt TYPE DOC)

configure_file(cmake/bellows-config.cmake.in bellows-config.cmake @ONLY)
# Before 1.0 a minor version may break its users.
write_basic_package_version_file(bellows-config-version.cmake
    VERSION ${bellows_VERSION} COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/bellows-config.cmake ${PROJECT_BINARY_DIR}/bellows-config-version.cmake
    DESTINATION ${package_dir})

if(PROJECT_IS_TOP_LEVEL)
    set(CPACK_GENERATOR TGZ)
    set(CPACK_PACKAGE_VERSION ${bellows_VERSION})
    include(CPack)
endif()
