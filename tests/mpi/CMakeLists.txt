# Open MPI is not built for ThreadSanitizer, which would report its every lock.
if(NOT SENNIT_BUILD_MPI OR SENNIT_SANITIZE MATCHES "thread")
  return()
endif()
if(NOT TARGET sennit_mpi)
  add_test(NAME Mpi.IsInstalled
           COMMAND sh -c "echo 'MPI was not found: install Open MPI'; [ \"$CI\" = true ] && exit 1; exit 77")
  set_tests_properties(Mpi.IsInstalled PROPERTIES SKIP_RETURN_CODE 77)
  return()
endif()

# An ordinary MPI program, which is not linked to Sennit. mpi_test runs it under mpirun.
add_executable(mpi_program program/communicators.cc program/datatypes.cc program/errors.cc program/main.cc
                           program/progress.cc program/reductions.cc program/sizes.cc)
set_target_properties(mpi_program PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_compile_definitions(mpi_program PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
target_compile_options(mpi_program PRIVATE -O1)
target_link_libraries(mpi_program PRIVATE MPI::MPI_C GTest::gtest Threads::Threads ${CMAKE_DL_LIBS})

# Open MPI waits by yielding, which crawls beside a busy program.
sennit_test(mpi_test SOURCES mpi_test.cc ALONE *)
add_dependencies(mpi_test mpi_program mpi_pi sennit_mpi)
target_compile_definitions(mpi_test PRIVATE
  MPIEXEC="${MPIEXEC_EXECUTABLE}"
  MPI_PROGRAM="$<TARGET_FILE:mpi_program>"
  MPI_EXAMPLE="$<TARGET_FILE:mpi_pi>"
  SENNIT_MPI_LIBRARY="$<TARGET_FILE:sennit_mpi>")
