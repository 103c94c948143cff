add_subdirectory(kernels/host)
if(MPI_C_FOUND)
  add_subdirectory(frontends/mpi)
endif()
