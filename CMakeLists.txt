cmake_minimum_required(VERSION 3.25)

file(STRINGS include/sennit/sennit.h version_lines REGEX "^#define SENNIT_VERSION_(MAJOR|MINOR|PATCH) ")
string(REGEX MATCHALL "[0-9]+" version_parts "${version_lines}")
list(JOIN version_parts "." version)
project(sennit VERSION ${version} DESCRIPTION "Collective communication library" LANGUAGES C CXX)

option(SENNIT_BUILD_TESTS "Build the tests, benchmarks and examples" ${PROJECT_IS_TOP_LEVEL})
option(SENNIT_BUILD_MPI "Build libsennit_mpi.so, where MPI is found" ON)
option(SENNIT_WERROR "Treat warnings as errors" OFF)
set(SENNIT_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=")

include(GNUInstallDirs)
include(cmake/targets.cmake)

if(SENNIT_BUILD_MPI)
  find_package(MPI COMPONENTS C)
endif()

add_subdirectory(src)
add_subdirectory(tools)
include(cmake/install.cmake)
if(SENNIT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(benchmarks)
  add_subdirectory(examples)
endif()
