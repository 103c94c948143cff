# The C ABI, and each way in which Sennit is shipped.
sennit_script_tests(Abi ${CMAKE_CURRENT_LIST_DIR}/abi/test.sh)
if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

set(made ${PROJECT_BINARY_DIR}/package/made)
add_test(NAME SlowShipped.CPackMakesThePackages WORKING_DIRECTORY ${PROJECT_BINARY_DIR}
         COMMAND sh -c [[rm -rf "$1" && "$0" -B "$1"]] ${CMAKE_CPACK_COMMAND} ${made})
set_tests_properties(SlowShipped.CPackMakesThePackages PROPERTIES FIXTURES_SETUP packages)
sennit_script_tests(SlowShipped ${CMAKE_CURRENT_LIST_DIR}/shipped_test.sh)
set_tests_properties(${script_tests} PROPERTIES FIXTURES_REQUIRED packages)

add_test(NAME SlowFetchContent.GivesAProjectAWholeSennit
         COMMAND ${CMAKE_CURRENT_LIST_DIR}/fetched/test.sh ${PROJECT_BINARY_DIR})
set_tests_properties(SlowFetchContent.GivesAProjectAWholeSennit PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
# So that it gets the project's warnings and its linter.
add_library(fetched_program OBJECT fetched/program.c)
target_link_libraries(fetched_program PRIVATE sennit_headers)
