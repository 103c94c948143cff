target_sources(sennit_command PRIVATE report/json_text.cc report/words.cc topo/gpu_list.cc topo/topo.cc)
target_link_libraries(sennit_command PRIVATE sennit_topology)
