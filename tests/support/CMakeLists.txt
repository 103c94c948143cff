add_library(sennit_test_support STATIC
  call.cc checked_call.cc device.cc endpoint.cc failure_relay.cc ints.cc issue.cc launch.cc layout.cc
  process.cc rank.cc status.cc values.cc)
target_include_directories(sennit_test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(sennit_test_support PUBLIC sennit sennit_reference GTest::gtest Threads::Threads)
target_compile_options(sennit_test_support PRIVATE -O1)
sennit_precompile(sennit_test_support <gtest/gtest.h>)
