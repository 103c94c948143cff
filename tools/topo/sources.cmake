# What `sennit doctor` shares.
add_library(sennit_survey STATIC
  report/json_text.cc report/words.cc topo/describe.cc topo/pcie_warnings.cc topo/survey.cc topo/warnings.cc)
target_link_libraries(sennit_survey PUBLIC sennit_detect sennit_topology_files)
add_library(sennit_topo_command OBJECT
  report/svg.cc topo/gpu_list.cc topo/input.cc topo/matrix.cc topo/outline.cc topo/survey_json.cc topo/terminal.cc
  topo/topo.cc topo/picture/fabric.cc topo/picture/picture.cc topo/picture/rings.cc topo/picture/tree.cc)
target_link_libraries(sennit_topo_command PUBLIC sennit_survey)
# They run once and briefly, so optimising them would only lengthen the build.
foreach(target sennit_survey sennit_topo_command)
  target_include_directories(${target} PRIVATE .)
  target_compile_options(${target} PRIVATE -O0)
endforeach()
target_link_libraries(sennit_command PRIVATE sennit_topo_command)
