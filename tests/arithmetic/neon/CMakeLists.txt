# The kernels and their tests alone, for a cross compiler that has no libraries but its own. See ../emulate.sh.
cmake_minimum_required(VERSION 3.25)
project(sennit_neon_tests LANGUAGES CXX)

# The included files find their sources from the repository's root.
cmake_path(SET PROJECT_SOURCE_DIR NORMALIZE ${CMAKE_CURRENT_SOURCE_DIR}/../../..)
include(${PROJECT_SOURCE_DIR}/cmake/targets.cmake)
include(../sources.cmake)
add_subdirectory(${PROJECT_SOURCE_DIR}/src/kernels/host/simd kernels)
add_subdirectory(${PROJECT_SOURCE_DIR}/tests/reference reference)

set(googletest /usr/src/googletest/googletest)
add_library(gtest STATIC ${googletest}/src/gtest-all.cc ${googletest}/src/gtest_main.cc)
target_include_directories(gtest SYSTEM PUBLIC ${googletest}/include PRIVATE ${googletest})
target_compile_options(gtest PRIVATE -O0 -w)

add_executable(arithmetic_test ${portable_sources})
target_compile_options(arithmetic_test PRIVATE -O1)
target_link_libraries(arithmetic_test PRIVATE sennit_arithmetic sennit_reference gtest Threads::Threads)
