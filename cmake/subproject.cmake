# For a project that takes Sennit in by FetchContent or add_subdirectory.

# Nothing links the modules, so building only that project's program would leave them out.
add_dependencies(sennit sennit_transports)
if(TARGET sennit_cuda)
  add_dependencies(sennit sennit_cuda)
endif()
