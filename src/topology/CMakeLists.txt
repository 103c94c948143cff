sennit_part(topology SOURCES host.cc machine.cc rank_graph.cc USES sennit_base)
add_subdirectory(files)
add_subdirectory(detect)
