target_sources(topology_test PRIVATE cost_test.cc fit.cc nccl.cc published_timings_test.cc selector_test.cc systems.cc)
target_link_libraries(topology_test PRIVATE sennit_collectives sennit_topology_files)
