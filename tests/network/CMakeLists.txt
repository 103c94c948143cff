add_library(sennit_test_cluster STATIC cluster.cc)
target_link_libraries(sennit_test_cluster PUBLIC sennit_test_harness)
target_compile_options(sennit_test_cluster PRIVATE -O0)
set(stand_ins ${PROJECT_BINARY_DIR}/stand_ins)
target_compile_definitions(sennit_test_cluster INTERFACE STAND_INS="${stand_ins}")

sennit_transport_module(hostile SOURCES stand_ins/hostile_verbs.cc USES sennit_verbs)
target_compile_options(sennit_transport_hostile PRIVATE -O0)
add_library(sennit_transport_example MODULE ${PROJECT_SOURCE_DIR}/examples/transport/example.c)
target_link_libraries(sennit_transport_example PRIVATE sennit_headers)
set(modules sennit_transport_hostile sennit_transport_example)
foreach(version 9 10 11 12)
  add_library(nccl-net-v${version} MODULE stand_ins/nccl_plugin.c)
  target_compile_definitions(nccl-net-v${version} PRIVATE VERSION=${version})
  list(APPEND modules nccl-net-v${version})
endforeach()
set_target_properties(${modules} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${stand_ins})
add_dependencies(sennit_test_cluster sennit_transports ${modules})

sennit_test(network_test
  SOURCES bootstrap_test.cc collectives_test.cc conformance_test.cc faults_test.cc parts_test.cc
  USES sennit_test_cluster sennit_test_support sennit_network
  ALONE Slow*)

if(NOT SENNIT_SANITIZE)
  target_compile_definitions(network_test PRIVATE SENNIT_COMMAND="${PROJECT_BINARY_DIR}/bin/sennit")
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    add_test(NAME SlowSoftRoce.PassesTheConformanceSuiteOnTwoRails
      COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/soft_roce.sh ${PROJECT_BINARY_DIR}/soft_roce $<TARGET_FILE:network_test>
              --gtest_filter=Each/Transport.*:NetworkFault.APortThatGoesDownIsNamed)
    set_tests_properties(SlowSoftRoce.PassesTheConformanceSuiteOnTwoRails PROPERTIES TIMEOUT 400)
  endif()
endif()
