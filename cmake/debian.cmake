# CPack's settings: the components of install.cmake become the packages thaw and libthaw-dev.

# thaw_debian_packages(RESULT HEADING): the packages under "# HEADING" in scripts/packages.txt.
function(thaw_debian_packages result heading)
  file(READ scripts/packages.txt text)
  string(REGEX MATCH "\n# ${heading}[^\n]*\n([^#]+)" section "${text}")
  string(REGEX MATCHALL "[^\n]+" packages "${CMAKE_MATCH_1}")
  set(${result} ${packages} PARENT_SCOPE)
endfunction()

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS scripts/packages.txt)
thaw_debian_packages(of_libraries "For the libraries")
thaw_debian_packages(of_programs "For the programs")

# The programs hold code of these, so their notices go with them.
foreach(package ${of_libraries} ${of_programs} libssl-dev libc-ares-dev)
  if(package MATCHES "-dev$" AND EXISTS /usr/share/doc/${package}/copyright)
    file(REAL_PATH /usr/share/doc/${package}/copyright notice)
    install(FILES ${notice} DESTINATION ${CMAKE_INSTALL_DOCDIR}/third-party RENAME ${package}
            COMPONENT runtime)
  endif()
endforeach()

set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The thaw maintainers")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE
    GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE zstd)

set(CPACK_DEBIAN_RUNTIME_PACKAGE_NAME thaw)
set(CPACK_DEBIAN_RUNTIME_PACKAGE_SECTION science)
set(CPACK_DEBIAN_RUNTIME_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_RUNTIME_PACKAGE_RECOMMENDS ca-certificates)
set(CPACK_DEBIAN_RUNTIME_DESCRIPTION
    "The thaw command and the gRPC service thaw-server, with the protos of its API.")

set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_NAME libthaw-dev)
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_SECTION libdevel)
list(JOIN of_libraries ", " CPACK_DEBIAN_DEVELOPMENT_PACKAGE_DEPENDS)
set(CPACK_DEBIAN_DEVELOPMENT_DESCRIPTION
    "Static libraries, headers and the CMake package of thaw's core and client.")

include(CPack)
