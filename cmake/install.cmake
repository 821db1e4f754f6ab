# What `cmake --install` puts in place, as two components: "runtime" and "development". The
# libraries and their headers join the second in targets.cmake.

install(TARGETS thaw thaw-server COMPONENT runtime)
install(DIRECTORY protos/thaw/v1 DESTINATION ${CMAKE_INSTALL_DATADIR}/thaw/protos/thaw
        COMPONENT runtime)
install(FILES examples/shapes.pb DESTINATION ${CMAKE_INSTALL_DATADIR}/thaw COMPONENT runtime)
install(FILES README.md CHANGELOG.md TYPE DOC COMPONENT runtime)
install(DIRECTORY docs TYPE DOC COMPONENT runtime)
install(FILES LICENSE TYPE DOC RENAME copyright COMPONENT runtime)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/libthaw-dev RENAME copyright
        COMPONENT development)

configure_file(cmake/completions.cmake.in completions.cmake @ONLY)
install(SCRIPT ${PROJECT_BINARY_DIR}/completions.cmake COMPONENT runtime)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(thaw-config-version.cmake COMPATIBILITY SameMinorVersion)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/thaw)
install(EXPORT thaw NAMESPACE thaw:: FILE thaw-targets.cmake DESTINATION ${package_folder}
        COMPONENT development)
install(FILES cmake/thaw-config.cmake ${PROJECT_BINARY_DIR}/thaw-config-version.cmake
        DESTINATION ${package_folder} COMPONENT development)
