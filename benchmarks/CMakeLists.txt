find_package(benchmark REQUIRED)

add_executable(arithmetic_benchmark arithmetic_benchmark.cc)
target_link_libraries(arithmetic_benchmark PRIVATE sennit_arithmetic benchmark::benchmark)

add_executable(call_benchmark call_benchmark.cc)
target_link_libraries(call_benchmark PRIVATE sennit benchmark::benchmark)

add_executable(reproducible_benchmark EXCLUDE_FROM_ALL network/reproducible.cc)
target_link_libraries(reproducible_benchmark PRIVATE sennit)
set_target_properties(reproducible_benchmark PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/network)

add_executable(graphs_benchmark graphs_benchmark.cc)
target_link_libraries(graphs_benchmark PRIVATE sennit_topology_files benchmark::benchmark)
target_compile_definitions(graphs_benchmark PRIVATE SENNIT_FIXTURES="${PROJECT_SOURCE_DIR}/tests/topology/fixtures")
target_compile_options(graphs_benchmark PRIVATE -O0)  # all that it times is in the library

find_package(GTest REQUIRED)
add_executable(recovery_benchmark recovery_benchmark.cc)
target_link_libraries(recovery_benchmark PRIVATE sennit_base sennit_test_cluster sennit_test_support GTest::gtest_main)
target_compile_options(recovery_benchmark PRIVATE -O0)

if(TARGET sennit_cuda)
  add_executable(gpu_benchmark gpu/empty_kernel.cu gpu/installed_nccl.cc gpu/main.cc gpu/race.cc gpu/rig.cc)
  target_include_directories(gpu_benchmark PRIVATE ${PROJECT_SOURCE_DIR}/tools)
  target_link_libraries(gpu_benchmark PRIVATE sennit sennit_base CUDA::cudart ${CMAKE_DL_LIBS})
  target_compile_options(gpu_benchmark PRIVATE
    "$<IF:$<COMPILE_LANGUAGE:CUDA>,-gencode=arch=compute_75$<COMMA>code=compute_75,-O1>")
  target_link_options(gpu_benchmark PRIVATE LINKER:--enable-new-dtags)
  set_target_properties(gpu_benchmark PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/gpu_check)
endif()

find_library(GLOO_LIBRARY gloo)
if(GLOO_LIBRARY AND MPI_C_FOUND)
  add_executable(race EXCLUDE_FROM_ALL network/main.cc)
  target_link_libraries(race PRIVATE sennit MPI::MPI_C ${GLOO_LIBRARY})
  target_compile_definitions(race PRIVATE OMPI_SKIP_MPICXX)
  set_target_properties(race PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/network)
  add_subdirectory(compare EXCLUDE_FROM_ALL)
endif()
