# A module to preload or to link ahead of MPI. Its ABI is that of the MPI it was built with, so it has no version.
add_library(sennit_mpi SHARED communicator.cc copies.cc errors.cc layout.cc packing.cc predefined.cc
                              reductions.cc registry.cc)
target_link_libraries(sennit_mpi PRIVATE sennit MPI::MPI_C Threads::Threads)
target_compile_definitions(sennit_mpi PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
target_compile_options(sennit_mpi PRIVATE -fno-plt)
target_link_options(sennit_mpi PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(sennit_mpi PROPERTIES
  INSTALL_RPATH "$ORIGIN"
  INSTALL_RPATH_USE_LINK_PATH ON
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
