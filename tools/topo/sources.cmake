# It runs once and briefly, so optimising it would only lengthen the build.
add_library(sennit_topo_command OBJECT
  report/json_text.cc report/svg.cc report/words.cc
  topo/describe.cc topo/gpu_list.cc topo/input.cc topo/matrix.cc topo/outline.cc topo/pcie_warnings.cc topo/survey.cc
  topo/survey_json.cc topo/terminal.cc topo/topo.cc topo/warnings.cc
  topo/picture/fabric.cc topo/picture/picture.cc topo/picture/rings.cc topo/picture/tree.cc)
target_include_directories(sennit_topo_command PRIVATE .)
target_compile_options(sennit_topo_command PRIVATE -O0)
target_link_libraries(sennit_topo_command PUBLIC sennit_detect sennit_topology_files)
target_link_libraries(sennit_command PRIVATE sennit_topo_command)
