# The installed package: headers, libraries, and descriptions for CMake and pkg-config. All of it can be moved.
include(CMakePackageConfigHelpers)

if(TARGET sennit_cuda)
  include(${CMAKE_CURRENT_LIST_DIR}/cuda-runtime.cmake)
endif()
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/sennit TYPE INCLUDE)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE TYPE DOC)
install(TARGETS sennit EXPORT sennit INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
foreach(module sennit_cuda sennit_transport_ucx sennit_transport_verbs)
  if(TARGET ${module})
    install(TARGETS ${module} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
  endif()
endforeach()
if(TARGET sennit_mpi)
  install(TARGETS sennit_mpi)
endif()

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/sennit)
install(EXPORT sennit NAMESPACE sennit:: FILE sennit-config.cmake DESTINATION ${package_dir})
write_basic_package_version_file(${PROJECT_BINARY_DIR}/package/sennit-config-version.cmake
                                 COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/package/sennit-config-version.cmake DESTINATION ${package_dir})

file(RELATIVE_PATH libdir_to_includedir ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(${CMAKE_CURRENT_LIST_DIR}/sennit.pc.in ${PROJECT_BINARY_DIR}/package/sennit.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/package/sennit.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
