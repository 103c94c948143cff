if(NOT SENNIT_SANITIZE)
  sennit_script_tests(Docs ${CMAKE_CURRENT_SOURCE_DIR}/test.sh)
endif()
