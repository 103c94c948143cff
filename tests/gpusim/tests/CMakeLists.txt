add_library(gpusim_test_kernels OBJECT kernels.cu)
target_compile_options(gpusim_test_kernels PRIVATE
  -gencode=arch=compute_80,code=compute_80 -gencode=arch=compute_90,code=compute_90)
if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
  # LZ4, as in CUDA 12. The library's own kernels cover zstd.
  target_compile_options(gpusim_test_kernels PRIVATE --compress-mode=speed)
endif()

# Linked to the real runtime, as any program is, and then made to load the simulator whatever LD_LIBRARY_PATH says.
sennit_test(gpusim_runtime_test
  SOURCES bugs_test.cc devices_test.cc graphs_test.cc ipc_test.cc memory_test.cc process.cc streams_test.cc
  USES gpusim_test_kernels CUDA::cudart ${CMAKE_DL_LIBS} Threads::Threads)
add_dependencies(gpusim_runtime_test gpusim)
target_link_options(gpusim_runtime_test PRIVATE LINKER:--disable-new-dtags)
set_target_properties(gpusim_runtime_test PROPERTIES BUILD_RPATH ${PROJECT_BINARY_DIR}/gpusim)
