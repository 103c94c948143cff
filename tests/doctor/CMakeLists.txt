# Only the library's threads concern ThreadSanitizer, and tests/api drives them harder.
if(SENNIT_SANITIZE STREQUAL "thread")
  return()
endif()

add_library(sennit_bad_link MODULE bad_link.cc)
target_link_libraries(sennit_bad_link PRIVATE sennit_headers ${CMAKE_DL_LIBS})

sennit_test(doctor_test
  SOURCES ../command/command.cc cluster_test.cc command_test.cc devices_test.cc links_test.cc network_test.cc
          process_test.cc
  USES sennit_doctor sennit_stand_in_machine sennit_test_cluster sennit_topology_samples
  ALONE DoctorCluster.*)
add_dependencies(doctor_test sennit_command sennit_bad_link nvml_stand_in verbs_stand_in)
target_compile_definitions(doctor_test PRIVATE
  SENNIT_COMMAND="$<TARGET_FILE:sennit_command>"
  SENNIT_BAD_LINK="$<TARGET_FILE:sennit_bad_link>"
  SENNIT_NVML_STAND_IN="$<TARGET_FILE:nvml_stand_in>"
  SENNIT_VERBS_STAND_IN="$<TARGET_FILE:verbs_stand_in>"
  SENNIT_MPIRUN="$<$<BOOL:${MPIEXEC_EXECUTABLE}>:${MPIEXEC_EXECUTABLE}>"
  SENNIT_SANITIZERS="${SENNIT_SANITIZE}")
if(TARGET sennit_cuda AND TARGET gpusim)
  target_compile_definitions(doctor_test PRIVATE SENNIT_SIMULATOR="$<TARGET_FILE_DIR:gpusim>")
  add_dependencies(doctor_test sennit_cuda gpusim)
endif()
