add_library(gpusim SHARED
  backing.cc call.cc capture.cc copy.cc device.cc driver.cc errors.cc event.cc fat_binary.cc graph.cc ipc.cc launch.cc
  memory.cc memory_calls.cc per_thread.cc program.cc properties.cc scheduler.cc settings.cc stream.cc)
target_include_directories(gpusim PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_include_directories(gpusim SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS} ${ZSTD_INCLUDE_DIR})
target_link_libraries(gpusim PRIVATE gpusim_machine ${ZSTD_LIBRARY} Threads::Threads)
target_compile_options(gpusim PRIVATE -O1)

# Programs ask for each symbol at the version that the real runtime gives it. Its threads outlive any dlclose.
set(exports ${CMAKE_CURRENT_BINARY_DIR}/exports.map)
file(CONFIGURE OUTPUT ${exports}
     CONTENT "libcudart.so.${CUDAToolkit_VERSION_MAJOR} { global: cuda*; __cuda*; gpusim_*; local: *; };\n")
target_link_options(gpusim PRIVATE LINKER:--version-script=${exports},-Bsymbolic,-z,nodelete,--no-undefined)
set_target_properties(gpusim PROPERTIES
  OUTPUT_NAME cudart
  SOVERSION ${CUDAToolkit_VERSION_MAJOR}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/gpusim
  CXX_VISIBILITY_PRESET default
  LINK_DEPENDS ${exports})
