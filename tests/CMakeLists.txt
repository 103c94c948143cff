find_package(GTest REQUIRED)
include(GoogleTest)
sennit_sanitize_folder_lightly()

# sennit_test(NAME SOURCES ... USES ... [ALONE PATTERNS...]): a GoogleTest program.
# - Suites whose names begin with "Slow" are left out of the quick tier.
# - Tests run side by side, except those that match ALONE, as for --gtest_filter.
# - It is not optimised, since assertions are slow to compile. One that computes much adds -O1 to its options.
function(sennit_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;USES;ALONE")
  add_executable(${name} ${test_SOURCES})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name} PRIVATE GTest::gmock GTest::gtest_main ${test_USES})
  target_compile_options(${name} PRIVATE -O0)
  sennit_precompile(${name} <gmock/gmock.h>)

  set(discovery DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES PROPERTIES TIMEOUT 300)
  if(test_ALONE)
    list(JOIN test_ALONE ":" alone)
    gtest_discover_tests(${name} TEST_FILTER "${alone}" ${discovery} RUN_SERIAL ON)
    gtest_discover_tests(${name} TEST_FILTER "-${alone}" ${discovery})
  else()
    gtest_discover_tests(${name} ${discovery})
  endif()
endfunction()

add_subdirectory(reference)
add_subdirectory(support)
add_subdirectory(gpusim)
add_subdirectory(arithmetic)
add_subdirectory(protocol)
add_subdirectory(schedules)
add_subdirectory(api)
add_subdirectory(cuda)
add_subdirectory(command)
add_subdirectory(mpi)
add_subdirectory(package)
