# Where the tests find topology files: our own, and other people's, which are not part of the repository.
set(SENNIT_SHARED_DIR ${PROJECT_SOURCE_DIR}/../shared CACHE PATH "Holds topologies/, with real machines' files")
add_library(sennit_topology_samples INTERFACE)
target_compile_definitions(sennit_topology_samples INTERFACE
  SENNIT_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures" SENNIT_REAL_MACHINES="${SENNIT_SHARED_DIR}/topologies")

# Nothing below has threads.
if(SENNIT_SANITIZE STREQUAL "thread")
  return()
endif()

# One program, since each costs its own compilation of GoogleTest's headers. The folders add their sources.
sennit_test(topology_test SOURCES machine_test.cc USES sennit_topology sennit_topology_samples)
add_subdirectory(files)
add_subdirectory(detect)
add_subdirectory(graphs)
add_subdirectory(command)
