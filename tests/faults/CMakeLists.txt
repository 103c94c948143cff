# A stand-in for Nsight.
if(SENNIT_HAS_CUDA)
  add_library(nvtx_listener MODULE nvtx_listener.c)
  set_target_properties(nvtx_listener PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stand_ins)
  target_include_directories(nvtx_listener SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
endif()

sennit_test(fault_test
  SOURCES blame_test.cc chaos_test.cc counters_test.cc deadlock_test.cc forming_test.cc herald_test.cc
          shrink_test.cc ten_faults_test.cc
  USES sennit_test_cluster sennit_test_support sennit_control sennit_insight)
if(TARGET nvtx_listener)
  add_dependencies(fault_test nvtx_listener)
  target_compile_definitions(fault_test PRIVATE HAS_NVTX)
endif()
