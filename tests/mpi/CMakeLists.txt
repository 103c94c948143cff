# Open MPI is not built for ThreadSanitizer, which would report its every lock.
if(NOT SENNIT_BUILD_MPI OR SENNIT_SANITIZE MATCHES "thread")
  return()
endif()

# A test that is skipped for want of a package, and fails in CI.
function(mpi_test_needs name what)
  add_test(NAME Mpi.${name}IsInstalled
           COMMAND sh -c "echo '${name} was not found: install ${what}'; [ \"$CI\" = true ] && exit 1; exit 77")
  set_tests_properties(Mpi.${name}IsInstalled PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

if(NOT TARGET sennit_mpi)
  mpi_test_needs(Mpi "Open MPI")
  return()
endif()

# An ordinary MPI program, which is not linked to Sennit. mpi_test runs it under mpirun.
function(mpi_test_program name mpi)
  add_executable(${name} program/communicators.cc program/datatypes.cc program/errors.cc program/ints.cc
                         program/large_counts.cc program/main.cc program/progress.cc program/reductions.cc
                         program/requests.cc program/sweep.cc ${ARGN})
  target_compile_definitions(${name} PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  target_compile_options(${name} PRIVATE -O0)
  target_link_libraries(${name} PRIVATE ${mpi} GTest::gtest Threads::Threads ${CMAKE_DL_LIBS})
  add_dependencies(mpi_test ${name})
endfunction()

# Open MPI waits by yielding, which crawls beside a busy program.
sennit_test(mpi_test SOURCES mpi_test.cc ALONE *)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
mpi_test_program(mpi_program MPI::MPI_C program/sizes.cc)
set_source_files_properties(program/sizes.cc PROPERTIES COMPILE_OPTIONS -O1)
add_dependencies(mpi_test mpi_pi sennit_mpi)
target_compile_definitions(mpi_test PRIVATE
  MPIEXEC="${MPIEXEC_EXECUTABLE}"
  MPI_PROGRAM="$<TARGET_FILE:mpi_program>"
  MPI_EXAMPLE="$<TARGET_FILE:mpi_pi>"
  MPI_SOURCE_DIR="${CMAKE_CURRENT_SOURCE_DIR}"
  MPI_TEST_DIR="${CMAKE_CURRENT_BINARY_DIR}"
  SENNIT_MPI_LIBRARY="$<TARGET_FILE:sennit_mpi>")
if(SENNIT_SANITIZE)
  return()
endif()

if(TARGET gpusim)
  add_library(cuda_driver_stand_in SHARED driver_stand_in.cc)
  target_include_directories(cuda_driver_stand_in SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  target_link_libraries(cuda_driver_stand_in PRIVATE gpusim)
  set_target_properties(cuda_driver_stand_in PROPERTIES OUTPUT_NAME cuda SOVERSION 1 CXX_VISIBILITY_PRESET default
                                                        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/driver)
  add_dependencies(mpi_test cuda_driver_stand_in)
  target_compile_definitions(mpi_test PRIVATE CUDA_DRIVER_DIR="$<TARGET_FILE_DIR:cuda_driver_stand_in>")
endif()

# The library and the program once more, for MPICH. clang-tidy has seen their sources already.
find_package(PkgConfig)
pkg_check_modules(MPICH QUIET mpich)
find_program(MPICH_EXEC mpiexec.mpich)
if(MPICH_FOUND AND MPICH_EXEC)
  add_library(mpich_c INTERFACE)
  target_include_directories(mpich_c SYSTEM INTERFACE ${MPICH_INCLUDE_DIRS})
  target_link_libraries(mpich_c INTERFACE ${pkgcfg_lib_MPICH_mpich})
  sennit_mpi_library(sennit_mpi_for_mpich mpich_c)
  mpi_test_program(mpich_program mpich_c)
  set_target_properties(sennit_mpi_for_mpich PROPERTIES OUTPUT_NAME sennit_mpi)
  set_target_properties(sennit_mpi_for_mpich mpich_program PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  add_dependencies(mpi_test sennit_mpi_for_mpich)
  target_compile_definitions(mpi_test PRIVATE MPICH_EXEC="${MPICH_EXEC}")
  set(mpis mpich)
else()
  mpi_test_needs(Mpich "mpich and libmpich-dev")
endif()

find_program(GFORTRAN gfortran)
find_program(MPIFORT_openmpi NAMES mpifort.openmpi mpifort)
find_program(MPIFORT_mpich mpifort.mpich)
if(GFORTRAN AND MPIFORT_openmpi)
  foreach(mpi openmpi ${mpis})
    foreach(binding mpif_h use_mpi mpi_f08)
      string(TOUPPER ${binding} macro)
      # mpif.h declares no interfaces, so one routine's buffers look like a mistake.
      add_custom_command(OUTPUT ${mpi}_${binding} DEPENDS client.F90
        COMMAND ${MPIFORT_${mpi}} -O0 -w -fallow-argument-mismatch -DWITH_${macro}
                ${CMAKE_CURRENT_SOURCE_DIR}/client.F90 -o ${mpi}_${binding})
      list(APPEND fortran_clients ${mpi}_${binding})
    endforeach()
  endforeach()
  add_custom_target(mpi_fortran_clients DEPENDS ${fortran_clients})
  add_dependencies(mpi_test mpi_fortran_clients)
  target_compile_definitions(mpi_test PRIVATE WITH_FORTRAN)
else()
  mpi_test_needs(Fortran gfortran)
endif()

function(has_mpi4py result python)
  execute_process(COMMAND ${python} -c "import mpi4py" RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
  if(failed)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()
find_program(MPI4PY_PYTHON python3 HINTS /usr/bin VALIDATOR has_mpi4py)
if(MPI4PY_PYTHON)
  target_compile_definitions(mpi_test PRIVATE MPI4PY_PYTHON="${MPI4PY_PYTHON}")
else()
  mpi_test_needs(Mpi4py python3-mpi4py)
endif()
