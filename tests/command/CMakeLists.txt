# Only the library's threads concern ThreadSanitizer, and tests/api drives them harder.
if(SENNIT_SANITIZE STREQUAL "thread")
  return()
endif()

find_package(nlohmann_json REQUIRED)

add_library(sennit_saboteur MODULE saboteur.cc)
set_target_properties(sennit_saboteur PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(sennit_saboteur PRIVATE sennit_headers ${CMAKE_DL_LIBS})

sennit_test(command_test
  SOURCES command.cc bench_test.cc bench_errors_test.cc pattern_test.cc run_test.cc run_ending_test.cc settings_test.cc
  USES sennit_base sennit_bench_pattern sennit_reference nlohmann_json::nlohmann_json)
target_sources(command_test PRIVATE ../selection/model/plan_test.cc)
target_link_libraries(command_test PRIVATE sennit_topology_samples)
target_sources(command_test PRIVATE tune_test.cc ${PROJECT_SOURCE_DIR}/tools/tune/verdicts.cc)
target_link_libraries(command_test PRIVATE sennit_tuning)
add_executable(patient patient.c)
set_target_properties(patient PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(patient PRIVATE sennit Threads::Threads)
target_sources(command_test PRIVATE observe_test.cc ${PROJECT_SOURCE_DIR}/tools/observe/reading.cc)
target_link_libraries(command_test PRIVATE sennit_insight sennit_test_cluster)
add_dependencies(command_test patient sennit_command sennit_saboteur)
target_compile_definitions(command_test PRIVATE
  SENNIT_COMMAND="$<TARGET_FILE:sennit_command>"
  SENNIT_DOCS_DIR="${PROJECT_SOURCE_DIR}/docs"
  SENNIT_SABOTEUR="$<TARGET_FILE:sennit_saboteur>"
  SENNIT_PATIENT="$<TARGET_FILE:patient>"
  SENNIT_STORED_DUMPS="${CMAKE_CURRENT_SOURCE_DIR}/dumps-version-1"
  SENNIT_MPIRUN="$<$<BOOL:${MPIEXEC_EXECUTABLE}>:${MPIEXEC_EXECUTABLE}>"
  SENNIT_SANITIZERS="${SENNIT_SANITIZE}")
if(TARGET sennit_cuda AND TARGET gpusim)
  target_sources(command_test PRIVATE bench_cuda_test.cc)
  target_compile_definitions(command_test PRIVATE SENNIT_SIMULATOR="$<TARGET_FILE_DIR:gpusim>")
  add_dependencies(command_test sennit_cuda gpusim)
endif()
