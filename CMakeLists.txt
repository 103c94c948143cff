cmake_minimum_required(VERSION 3.25)

file(STRINGS include/sennit/sennit.h version_lines REGEX "^#define SENNIT_VERSION_(MAJOR|MINOR|PATCH) ")
string(REGEX MATCHALL "[0-9]+" version_parts "${version_lines}")
list(JOIN version_parts "." version)
project(sennit VERSION ${version} DESCRIPTION "Collective communication library" LANGUAGES C CXX)

option(SENNIT_BUILD_TESTS "Build the tests, benchmarks and examples" ${PROJECT_IS_TOP_LEVEL})
option(SENNIT_BUILD_MPI "Build libsennit_mpi.so, where MPI is found" ON)
option(SENNIT_BUILD_CUDA "Build libsennit_cuda.so, where nvcc is found" ON)
option(SENNIT_REQUIRE_CUDA "Fail where nvcc is not found" OFF)
set(SENNIT_CUDA_MACHINE_CODE all CACHE STRING "GPUs to compile for ahead of time, such as 80;90. PTX is always embedded")
option(SENNIT_WERROR "Treat warnings as errors" OFF)
set(SENNIT_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=")

include(GNUInstallDirs)
include(cmake/targets.cmake)
include(cmake/cuda.cmake)

if(SENNIT_BUILD_MPI)
  find_package(MPI COMPONENTS C)
endif()

# Under a sanitizer, programs are built only if a test depends on them.
if(SENNIT_SANITIZE)
  set(on_demand EXCLUDE_FROM_ALL)
endif()

add_subdirectory(src)
add_subdirectory(tools ${on_demand})
include(cmake/install.cmake)
if(SENNIT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(benchmarks ${on_demand})
  add_subdirectory(examples ${on_demand})
elseif(SENNIT_HAS_CUDA AND PROJECT_IS_TOP_LEVEL)
  add_subdirectory(tests/gpusim)
endif()
