# The wrapper and the examples add no threads to those that tests/api covers.
if(SENNIT_SANITIZE STREQUAL "thread")
  return()
endif()

sennit_test(wrapper_test SOURCES wrapper_test.cc examples_test.cc USES sennit Threads::Threads)
add_dependencies(wrapper_test all_reduce elastic overlap sennit_command)
target_compile_definitions(wrapper_test PRIVATE
  SENNIT_COMMAND="$<TARGET_FILE:sennit_command>"
  EXAMPLES="$<TARGET_FILE_DIR:all_reduce>")
if(TARGET sennit_cuda AND TARGET gpusim)
  set(simulator SIMULATOR="$<TARGET_FILE_DIR:gpusim>")
  target_compile_definitions(wrapper_test PRIVATE ${simulator})
  add_dependencies(wrapper_test cuda_one_process cuda_graph sennit_cuda gpusim)
  if(MPI_C_FOUND AND MPIEXEC_EXECUTABLE AND NOT SENNIT_SANITIZE)
    target_compile_definitions(wrapper_test PRIVATE MPIRUN="${MPIEXEC_EXECUTABLE}")
    add_dependencies(wrapper_test cuda_mpi)
  endif()
endif()

# A sanitized library needs its runtime, so it is not the one that people install.
if(SENNIT_SANITIZE)
  return()
endif()
include(shipped.cmake)
sennit_test(package_test SOURCES package_test.cc)
add_dependencies(package_test sennit sennit_command)
target_compile_definitions(package_test PRIVATE
  CMAKE="${CMAKE_COMMAND}"
  C_COMPILER="${CMAKE_C_COMPILER}"
  CXX_COMPILER="${CMAKE_CXX_COMPILER}"
  SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  BINARY_DIR="${PROJECT_BINARY_DIR}"
  LIBDIR="${CMAKE_INSTALL_LIBDIR}"
  VERSION="${PROJECT_VERSION}"
  WITH_MPI=$<TARGET_EXISTS:sennit_mpi>)
if(TARGET sennit_mpi)
  add_dependencies(package_test sennit_mpi)
endif()

if(simulator)
  add_library(nccl-stand-in MODULE nccl_stand_in.c)
  target_link_libraries(nccl-stand-in PRIVATE sennit)
  set_target_properties(nccl-stand-in PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/gpu_check)

  # All that tools/gpu_check/bundle.sh takes.
  add_custom_target(gpu_check)
  add_dependencies(gpu_check cuda_test gpu_benchmark gpusim nccl-stand-in sennit_command sennit_cuda)
  if(TARGET sennit_nccl)
    add_dependencies(gpu_check sennit_nccl)
  endif()

  target_sources(package_test PRIVATE gpu_check_test.cc)
  target_include_directories(package_test PRIVATE ${PROJECT_SOURCE_DIR}/benchmarks)
  target_link_libraries(package_test PRIVATE sennit_base)
  target_compile_definitions(package_test PRIVATE ${simulator})
  add_dependencies(package_test gpu_check)
endif()
