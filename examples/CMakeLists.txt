# Builds inside Sennit's tree, or alone against an installed copy:
#   cmake -S examples -B build/examples -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build/examples
cmake_minimum_required(VERSION 3.25)
project(sennit_examples LANGUAGES C CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(sennit 0.1 REQUIRED)
  find_package(MPI COMPONENTS C)
  find_package(CUDAToolkit QUIET)
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_executable(all_reduce all_reduce.c)
target_link_libraries(all_reduce PRIVATE sennit::sennit)

add_executable(elastic elastic.c)
target_link_libraries(elastic PRIVATE sennit::sennit)

add_executable(overlap overlap.cc)
target_link_libraries(overlap PRIVATE sennit::sennit)
target_compile_features(overlap PRIVATE cxx_std_20)

if(MPI_C_FOUND)
  add_executable(mpi_pi mpi_pi.c)
  target_link_libraries(mpi_pi PRIVATE MPI::MPI_C)
endif()

if(TARGET CUDA::cudart)
  add_executable(cuda_one_process cuda_one_process.c)
  target_link_libraries(cuda_one_process PRIVATE sennit::sennit CUDA::cudart)

  add_executable(cuda_graph cuda_graph.cc)
  target_link_libraries(cuda_graph PRIVATE sennit::sennit CUDA::cudart)
  target_compile_features(cuda_graph PRIVATE cxx_std_20)

  if(MPI_C_FOUND)
    add_executable(cuda_mpi cuda_mpi.c)
    target_link_libraries(cuda_mpi PRIVATE sennit::sennit CUDA::cudart MPI::MPI_C)
  endif()
endif()
