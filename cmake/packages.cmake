# The .deb and the tarball: `cpack --config BUILD/CPackConfig.cmake`. Both hold all that is installed.

# These are compiled in, and their licences ask that a binary carry their notices.
foreach(package libcli11-dev libfmt-dev libhwy-dev libpugixml-dev libsodium-dev nlohmann-json3-dev)
  if(EXISTS /usr/share/doc/${package}/copyright)
    file(REAL_PATH /usr/share/doc/${package}/copyright notice)
    string(REGEX REPLACE "^lib|3?-dev$" "" name ${package})
    install(FILES ${notice} DESTINATION ${CMAKE_INSTALL_DOCDIR}/third-party RENAME ${name})
  endif()
endforeach()

set(CPACK_GENERATOR TGZ)
find_program(SENNIT_DPKG_SHLIBDEPS dpkg-shlibdeps)
if(SENNIT_DPKG_SHLIBDEPS)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_FILE_NAME sennit-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_VENDOR "The Sennit project")
set(CPACK_PACKAGE_CONTACT "The Sennit project" CACHE STRING "The maintainer that the .deb names")
set(CPACK_PACKAGE_DESCRIPTION "All-reduce and the other collectives, on host memory and on NVIDIA GPUs, within
a machine and across InfiniBand, RoCE, UCX or TCP. This package has the
libraries, their headers and the sennit command. Each suggested package serves
one optional module.")
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libs)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/deb-dependencies.cmake)
# Not CPack's own shlibs file, which would offer the private libraries to other packages.
set(control ${PROJECT_BINARY_DIR}/package/deb)
get_target_property(soversion sennit SOVERSION)
file(CONFIGURE OUTPUT ${control}/shlibs CONTENT "libsennit ${soversion} sennit (>= ${PROJECT_VERSION})\n")
file(CONFIGURE OUTPUT ${control}/triggers CONTENT "activate-noawait ldconfig\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${control}/shlibs ${control}/triggers)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
