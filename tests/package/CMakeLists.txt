# The wrapper and the examples add no threads to those that tests/api covers.
if(SENNIT_SANITIZE STREQUAL "thread")
  return()
endif()

sennit_test(wrapper_test SOURCES wrapper_test.cc examples_test.cc USES sennit Threads::Threads)
add_dependencies(wrapper_test all_reduce overlap sennit_command)
target_compile_definitions(wrapper_test PRIVATE
  SENNIT_COMMAND="$<TARGET_FILE:sennit_command>"
  C_EXAMPLE="$<TARGET_FILE:all_reduce>"
  CXX_EXAMPLE="$<TARGET_FILE:overlap>")

# A sanitized library needs its runtime, so it is not the one that people install.
if(SENNIT_SANITIZE)
  return()
endif()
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
