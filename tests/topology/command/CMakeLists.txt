find_package(nlohmann_json REQUIRED)
find_package(pugixml REQUIRED)
target_sources(topology_test PRIVATE
  ${PROJECT_SOURCE_DIR}/tests/command/command.cc output.cc json_test.cc picture_test.cc terminal_test.cc warnings_test.cc)
target_link_libraries(topology_test PRIVATE sennit_topology_files nlohmann_json::nlohmann_json pugixml::static)
target_compile_definitions(topology_test PRIVATE
  SENNIT_COMMAND="$<TARGET_FILE:sennit_command>" SENNIT_SANITIZERS="${SENNIT_SANITIZE}")
add_dependencies(topology_test sennit_command)
