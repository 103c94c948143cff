target_sources(topology_test PRIVATE damage_test.cc fuzz_target.cc hwloc_test.cc json_test.cc nccl_test.cc
  overlay_test.cc real_files_test.cc smi_test.cc spelling_test.cc)
target_link_libraries(topology_test PRIVATE sennit_topology_files)
