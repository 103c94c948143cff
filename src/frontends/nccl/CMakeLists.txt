# libnccl.so.2, in a folder of its own so that it shadows nothing unasked.
add_library(sennit_nccl SHARED api_collectives.cc api_comm.cc api_init.cc api_memory.cc api_unsupported.cc
                               communicator.cc config.cc environment.cc errors.cc group.cc job.cc translation.cc)
target_link_libraries(sennit_nccl PRIVATE sennit Threads::Threads)

# Each function has a twin, pnccl..., for profilers that wrap it.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS declarations.h)
file(STRINGS declarations.h declarations REGEX "^SENNIT_NCCL_API ")
string(REGEX MATCHALL "nccl[A-Za-z0-9]+\\(" twins "${declarations}")
list(TRANSFORM twins REPLACE "(.+)\\(" "LINKER:--defsym=p\\1=\\1")

# nodelete: the threads of non-blocking calls outlive a dlclose.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(sennit_nccl PRIVATE ${twins} LINKER:--version-script=${exports} LINKER:-z,nodelete,-z,defs)
set_target_properties(sennit_nccl PROPERTIES
  OUTPUT_NAME nccl
  SOVERSION 2
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/sennit
  INSTALL_RPATH "$ORIGIN/.."
  LINK_DEPENDS ${exports})
if(NOT DEFINED CACHE{CMAKE_UNITY_BUILD})
  set_target_properties(sennit_nccl PROPERTIES UNITY_BUILD ON)
endif()
if(SENNIT_SANITIZE)
  set_target_properties(sennit_nccl PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
