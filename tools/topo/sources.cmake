target_sources(sennit_command PRIVATE topo/topo.cc)
