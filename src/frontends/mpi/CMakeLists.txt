# sennit_mpi_library(NAME MPI_TARGET): a module to preload or to link ahead of that MPI. Its ABI is the MPI's, so it has
# no version.
function(sennit_mpi_library name mpi)
  set(here ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  set(sources communicator.cc completion.cc copies.cc errors.cc fortran_collectives.cc fortran_completion.cc gpu.cc
              invitation.cc large_counts.cc layout.cc packing.cc predefined.cc queue.cc reductions.cc registry.cc
              request.cc scan.cc serve.cc transfer.cc view.cc)
  list(TRANSFORM sources PREPEND ${here}/)
  add_library(${name} SHARED ${sources})
  target_link_libraries(${name} PRIVATE sennit ${mpi} Threads::Threads ${CMAKE_DL_LIBS})
  target_compile_definitions(${name} PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  target_compile_options(${name} PRIVATE -fno-plt)
  # Its workers outlive any dlclose.
  target_link_options(${name} PRIVATE LINKER:--version-script=${here}/exports.map,-z,nodelete)
  # The hot paths say what they inline, so they lose nothing by sharing a compilation.
  set_target_properties(${name} PROPERTIES
    UNITY_BUILD ON
    INSTALL_RPATH "$ORIGIN"
    INSTALL_RPATH_USE_LINK_PATH ON
    LINK_DEPENDS ${here}/exports.map)
endfunction()

sennit_mpi_library(sennit_mpi MPI::MPI_C)
