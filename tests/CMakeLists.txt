find_package(GTest REQUIRED)
include(GoogleTest)

# sennit_test(NAME SOURCES ... USES ...): a GoogleTest program. Suites whose names begin with "Slow" are left out of
# the quick tier.
function(sennit_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;USES")
  add_executable(${name} ${test_SOURCES})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name} PRIVATE GTest::gmock GTest::gtest_main ${test_USES})
  sennit_precompile(${name} <gmock/gmock.h>)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES PROPERTIES TIMEOUT 300)
endfunction()

add_subdirectory(reference)
add_subdirectory(support)
add_subdirectory(arithmetic)
add_subdirectory(protocol)
add_subdirectory(schedules)
add_subdirectory(api)
add_subdirectory(command)
add_subdirectory(mpi)
add_subdirectory(package)
