sennit_part(topology SOURCES host.cc rank_graph.cc USES sennit_base)
