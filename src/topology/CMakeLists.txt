sennit_part(topology SOURCES host.cc machine.cc rank_graph.cc USES sennit_base)
target_sources(sennit_topology PRIVATE capacity.cc cluster.cc islands.cc link_rates.cc ports.cc rails.cc rings.cc
  routes.cc wires.cc search/cuts.cc search/equal_tours.cc search/hops.cc search/packer.cc)
add_subdirectory(files)
add_subdirectory(detect)
