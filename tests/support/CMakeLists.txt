# A program also needs a platform, which defines make_device(), run_ranks() and scale().
add_library(sennit_test_harness STATIC
  call.cc checked_call.cc endpoint.cc failure_relay.cc ints.cc issue.cc launch.cc layout.cc process.cc rank.cc
  status.cc values.cc)
target_include_directories(sennit_test_harness PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(sennit_test_harness PUBLIC sennit sennit_reference GTest::gtest Threads::Threads)
target_compile_options(sennit_test_harness PRIVATE -O1)
sennit_precompile(sennit_test_harness <gtest/gtest.h>)

# The harness on the host.
add_library(sennit_test_support STATIC host_device.cc)
target_link_libraries(sennit_test_support PUBLIC sennit_test_harness)
target_compile_options(sennit_test_support PRIVATE -O0)
