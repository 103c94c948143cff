target_sources(topology_test PRIVATE checker.cc cluster_test.cc machines.cc rings_test.cc routes_test.cc)
target_link_libraries(topology_test PRIVATE sennit_topology_files)
