add_library(sennit_stand_in_machine STATIC hardware.cc stand_in_machine.cc system_writer.cc)
target_include_directories(sennit_stand_in_machine PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(sennit_stand_in_machine PUBLIC sennit_detect)
target_compile_options(sennit_stand_in_machine PRIVATE -O0)

add_library(nvml_stand_in_code OBJECT nvml_stand_in.cc)
target_link_libraries(nvml_stand_in_code PUBLIC sennit_stand_in_machine)
target_compile_options(nvml_stand_in_code PRIVATE -O0)
foreach(name nvml nvml_old)
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/${name}.map)
  add_library(${name}_stand_in SHARED)
  target_link_libraries(${name}_stand_in PRIVATE nvml_stand_in_code)
  target_link_options(${name}_stand_in PRIVATE LINKER:--version-script=${exports},-Bsymbolic)
  set_target_properties(${name}_stand_in PROPERTIES LINK_DEPENDS ${exports} LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endforeach()
# Beside the simulator, so that one folder on LD_LIBRARY_PATH gives both.
set_target_properties(nvml_stand_in PROPERTIES
  OUTPUT_NAME nvidia-ml SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/gpusim)
add_library(verbs_stand_in MODULE verbs_stand_in.c)
target_include_directories(verbs_stand_in SYSTEM PRIVATE ${VERBS_INCLUDE_DIR})
set_target_properties(verbs_stand_in PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

target_sources(topology_test PRIVATE cpus_test.cc gpus_test.cc machines_test.cc ports_test.cc)
target_link_libraries(topology_test PRIVATE sennit_stand_in_machine)
target_compile_definitions(topology_test PRIVATE SENNIT_NVML_STAND_IN="$<TARGET_FILE:nvml_stand_in>"
  SENNIT_OLD_NVML_STAND_IN="$<TARGET_FILE:nvml_old_stand_in>" SENNIT_VERBS_STAND_IN="$<TARGET_FILE:verbs_stand_in>")
add_dependencies(topology_test nvml_stand_in nvml_old_stand_in verbs_stand_in)
