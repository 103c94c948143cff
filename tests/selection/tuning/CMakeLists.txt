target_sources(topology_test PRIVATE host_selection_test.cc table_test.cc)
target_link_libraries(topology_test PRIVATE sennit_tuning)
target_compile_definitions(topology_test PRIVATE SENNIT_TUNING_SAMPLE="${CMAKE_CURRENT_SOURCE_DIR}/version-1.json")
