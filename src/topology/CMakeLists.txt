sennit_part(topology SOURCES rank_graph.cc USES sennit_base)
