# The GPU simulator: a stand-in for the CUDA runtime, in gpusim/ of the build folder. It is never installed.

# Sanitizers are for the product. The simulator is slow to compile and to run under them, and its tests race on purpose.
if(SENNIT_SANITIZE)
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-fno-sanitize=all;-U_GLIBCXX_ASSERTIONS;-g0>")
endif()

add_subdirectory(machine)
if(NOT SENNIT_HAS_CUDA)
  return()
endif()

find_path(ZSTD_INCLUDE_DIR zstd.h)
find_library(ZSTD_LIBRARY zstd)
if(NOT ZSTD_INCLUDE_DIR OR NOT ZSTD_LIBRARY)
  if(SENNIT_BUILD_TESTS)
    message(FATAL_ERROR "The GPU simulator, which the CUDA tests run on, needs zstd. Install libzstd-dev.")
  endif()
  message(STATUS "zstd was not found, so the GPU simulator is left out")
  return()
endif()
add_subdirectory(runtime)
if(SENNIT_BUILD_TESTS AND NOT SENNIT_SANITIZE)
  add_subdirectory(tests)
endif()
