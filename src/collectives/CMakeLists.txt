sennit_part(collectives
  SOURCES algorithms.cc flat.cc gpu_programs.cc gpu_selection.cc halving_doubling.cc ring.cc schedule.cc selection.cc
    tree.cc
    cost.cc
  USES sennit_topology)
add_subdirectory(verifier)
