sennit_part(collectives
  SOURCES algorithms.cc flat.cc gpu_programs.cc gpu_selection.cc halving_doubling.cc ring.cc schedule.cc selection.cc
    tree.cc across.cc pairwise.cc teams.cc
    host_model.cc network_model.cc
    cost.cc gpu_model.cc gpu_model_prices.cc gpu_selector.cc
  USES sennit_topology)
add_subdirectory(verifier)
