sennit_part(transport
  SOURCES cuda/module.cc cuda/paths.cc shm/arena.cc shm/neighbour.cc shm/segment.cc
  USES sennit_base ${CMAKE_DL_LIBS})

sennit_part(net_transport
  SOURCES nccl_net/adapter.cc nccl_net/plugin.cc net/catalogue.cc net/connection.cc net/host_link.cc net/proxy.cc
          net/trial.cc net/wire.cc tcp/tcp.cc
  USES sennit_base ${CMAKE_DL_LIBS})
set_target_properties(sennit_net_transport PROPERTIES UNITY_BUILD ON)

# sennit_transport_module(NAME SOURCES ... USES ...): libsennit_transport_NAME.so, which libsennit.so loads on demand.
function(sennit_transport_module name)
  cmake_parse_arguments(PARSE_ARGV 1 module "" "" "SOURCES;USES")
  add_library(sennit_transport_${name} MODULE ${module_SOURCES})
  target_link_libraries(sennit_transport_${name} PRIVATE sennit_base ${module_USES})
  set(exports ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/module.map)
  target_link_options(sennit_transport_${name} PRIVATE LINKER:--version-script=${exports} LINKER:-z,nodelete)
  set_target_properties(sennit_transport_${name} PROPERTIES UNITY_BUILD ON LINK_DEPENDS ${exports})
endfunction()

# Apart from its module, so that the tests can link it to a stand-in for the library.
add_library(sennit_verbs OBJECT verbs/channel.cc verbs/module.cc verbs/port.cc verbs/queue_pair.cc)
target_link_libraries(sennit_verbs PRIVATE sennit_base)
target_include_directories(sennit_verbs SYSTEM PRIVATE ${VERBS_INCLUDE_DIR})
set_target_properties(sennit_verbs PROPERTIES UNITY_BUILD ON)
find_library(VERBS_LIBRARY ibverbs REQUIRED)
sennit_transport_module(verbs USES sennit_verbs ${VERBS_LIBRARY})
add_custom_target(sennit_transports ALL)
add_dependencies(sennit_transports sennit_transport_verbs)

find_path(UCX_INCLUDE_DIR ucp/api/ucp.h)
find_library(UCP_LIBRARY ucp)
find_library(UCS_LIBRARY ucs)
if(UCX_INCLUDE_DIR AND UCP_LIBRARY AND UCS_LIBRARY)
  sennit_transport_module(ucx SOURCES ucx/endpoint.cc ucx/module.cc USES ${UCP_LIBRARY} ${UCS_LIBRARY})
  target_include_directories(sennit_transport_ucx SYSTEM PRIVATE ${UCX_INCLUDE_DIR})
  add_dependencies(sennit_transports sennit_transport_ucx)
else()
  message(STATUS "UCX was not found, so its transport is left out")
endif()
