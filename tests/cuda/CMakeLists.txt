# The tests of the CUDA path. The program is linked to the real runtime, and ctest puts the simulator under it.
if(NOT TARGET sennit_cuda OR NOT TARGET gpusim)
  return()
endif()

add_executable(cuda_test
  support/gpu.cc support/heap.cc support/job.cc support/machine.cc support/member.cc
  attach_test.cc budget_test.cc failure_test.cc graph_test.cc limits_test.cc link_test.cc machines_test.cc
  memory_test.cc mismatch_test.cc module_test.cc order_test.cc ordering_test.cc placement_test.cc refusal_test.cc small_all_reduce_test.cc
  ../api/arithmetic_test.cc ../api/conformance_test.cc ../api/random_program_test.cc ../network/gpu_test.cc
  ../faults/ten_faults_test.cc
  ../gpusim/runtime/fat_binary.cc)
set_target_properties(cuda_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_include_directories(cuda_test SYSTEM PRIVATE ${ZSTD_INCLUDE_DIR})
target_link_libraries(cuda_test PRIVATE
  sennit_test_cluster sennit_stand_in_machine sennit_topology_samples GTest::gtest_main CUDA::cudart ${ZSTD_LIBRARY} ${CMAKE_DL_LIBS})
target_link_options(cuda_test PRIVATE LINKER:--enable-new-dtags)
target_compile_options(cuda_test PRIVATE -O0)
target_compile_definitions(cuda_test PRIVATE
  SENNIT_CUDA_OBJECTS="$<TARGET_PROPERTY:sennit_cuda,BINARY_DIR>/CMakeFiles/sennit_cuda.dir"
  SENNIT_IS_RELEASE=$<CONFIG:Release>)
add_dependencies(cuda_test sennit_cuda gpusim nvml_stand_in)

# These are slow only on the simulator, so they get the word in ctest and not in their own names.
set(sweeps Ranks/Conformance.* Ranks/Arithmetic.* Collectives.* Order.* RandomPrograms.* LongLink.* GpusAcrossMachines.RunEveryAlg* Ordering.*ClearedSlots* */5 */8
           */TenFaults*)
list(JOIN sweeps ":" sweeps)
set(discovery DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
    PROPERTIES TIMEOUT 300 ENVIRONMENT LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/gpusim)
gtest_discover_tests(cuda_test TEST_FILTER "${sweeps}" TEST_PREFIX cuda/Slow/ ${discovery})
gtest_discover_tests(cuda_test TEST_FILTER "-${sweeps}" TEST_PREFIX cuda/ ${discovery})

# A sample of `./dev weaken`: the executor's fences, its acquire of room, and a barrier of the small kernels.
add_test(NAME cuda/Slow/Weakening.IsNoticed
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/weaken/campaign.sh ${PROJECT_BINARY_DIR}
          "post/fence/|poll/has_room/.*: acquire|tend_link/sync_block#1"
          Ordering.StagedSlotsAreReused:Ordering.OneShotReusesPacketSlots)
set_tests_properties(cuda/Slow/Weakening.IsNoticed PROPERTIES TIMEOUT 300)
