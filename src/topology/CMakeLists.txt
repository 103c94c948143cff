# This runs when a communicator is made, and never in a call.
if(NOT DEFINED CACHE{CMAKE_UNITY_BUILD})
  set(CMAKE_UNITY_BUILD ON)
endif()

sennit_part(topology
  SOURCES capacity.cc cluster.cc islands.cc link_rates.cc machine.cc ports.cc rails.cc rings.cc routes.cc wires.cc
          search/cuts.cc search/equal_tours.cc search/hops.cc search/packer.cc host.cc rank_graph.cc
  USES sennit_base)
add_subdirectory(files)
add_subdirectory(detect)
