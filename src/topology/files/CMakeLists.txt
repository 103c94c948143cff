find_package(pugixml REQUIRED)
find_package(nlohmann_json REQUIRED)
sennit_part(topology_files
  SOURCES fields.cc finish.cc hwloc_cpus.cc hwloc_links.cc hwloc_xml.cc json_reader.cc json_writer.cc link_tally.cc
          nccl_graph.cc nccl_ports.cc nccl_xml.cc overlay.cc pairing.cc pci_ids.cc read.cc smi_matrix.cc smi_nvlinks.cc
          smi_tree.cc source.cc xml.cc
  USES sennit_topology)
target_link_libraries(sennit_topology_files PRIVATE pugixml::static nlohmann_json::nlohmann_json)
# A file is read once, in about a millisecond: size and compile time matter more than speed.
target_compile_options(sennit_topology_files PRIVATE $<$<CONFIG:Release>:-O1>)
