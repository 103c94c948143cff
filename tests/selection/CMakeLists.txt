# The folders add their sources to topology_test.
if(TARGET topology_test)
  add_subdirectory(model)
  add_subdirectory(tuning)
endif()
