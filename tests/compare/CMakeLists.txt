if(SENNIT_SANITIZE OR NOT TARGET compare)
  return()
endif()

add_library(wrong_sum MODULE wrong_sum.c)
target_link_libraries(wrong_sum PRIVATE MPI::MPI_C)
set_target_properties(wrong_sum PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} C_VISIBILITY_PRESET default)
add_dependencies(wrong_sum compare)

sennit_script_tests(SlowCompare ${CMAKE_CURRENT_SOURCE_DIR}/test.sh)
# The contenders spin while they wait.
set_tests_properties(${script_tests} PROPERTIES RUN_SERIAL ON)
