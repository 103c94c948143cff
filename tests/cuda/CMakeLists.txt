# The tests of the CUDA path. The program is linked to the real runtime, and ctest puts the simulator under it.
if(NOT TARGET sennit_cuda OR NOT TARGET gpusim)
  return()
endif()

add_executable(cuda_test
  support/gpu.cc support/job.cc support/machine.cc
  ../api/arithmetic_test.cc ../api/conformance_test.cc ../api/random_program_test.cc)
set_target_properties(cuda_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(cuda_test PRIVATE sennit_test_harness GTest::gtest_main CUDA::cudart ${CMAKE_DL_LIBS})
target_link_options(cuda_test PRIVATE LINKER:--enable-new-dtags)
target_compile_options(cuda_test PRIVATE -O0)
add_dependencies(cuda_test sennit_cuda gpusim)

set(discovery DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
    PROPERTIES TIMEOUT 300 ENVIRONMENT LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/gpusim)
gtest_discover_tests(cuda_test TEST_PREFIX cuda/ ${discovery})
