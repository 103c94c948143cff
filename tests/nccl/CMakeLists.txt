# libnccl.so.2, on the simulator.
if(NOT TARGET sennit_nccl OR NOT TARGET gpusim OR SENNIT_SANITIZE)
  return()
endif()

set(front_door ${PROJECT_SOURCE_DIR}/src/frontends/nccl)
sennit_test(nccl_test
  SOURCES calls_test.cc declarations_test.cc environment_test.cc failure_test.cc library_test.cc lifetime_test.cc
          programs_test.cc ${front_door}/translation.cc
  USES sennit_nccl sennit_test_harness gpusim ${CMAKE_DL_LIBS})
add_dependencies(nccl_test sennit_cuda)
target_include_directories(nccl_test PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(nccl_test SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_compile_definitions(nccl_test PRIVATE
  NCCL_LIBRARY="$<TARGET_SONAME_FILE:sennit_nccl>"
  IMPORTS="${CMAKE_CURRENT_SOURCE_DIR}/imports.txt")
if(TARGET sennit_transport_hostile)
  add_dependencies(nccl_test sennit_transport_hostile)
  target_compile_definitions(nccl_test PRIVATE VERBS_STAND_IN="$<TARGET_FILE:sennit_transport_hostile>")
endif()
# It declares the same names in another way.
set_source_files_properties(declarations_test.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

find_path(NCCL_INCLUDE_DIR nccl.h
          PATHS ${CUDAToolkit_INCLUDE_DIRS} /usr/local/cuda/include ${PROJECT_SOURCE_DIR}/build/toolkits/nccl/include)
if(NCCL_INCLUDE_DIR)
  target_include_directories(nccl_test SYSTEM BEFORE PRIVATE ${NCCL_INCLUDE_DIR})
  target_compile_definitions(nccl_test PRIVATE NCCL_HEADER="${NCCL_INCLUDE_DIR}/nccl.h")
endif()
