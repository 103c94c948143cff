# libsennit.so loads this at the first CUDA call. The runtime is shared, so that it is the program's own.
add_library(sennit_cuda MODULE driver.cc executor.cu small_all_reduce.cu)
target_include_directories(sennit_cuda PRIVATE ${PROJECT_SOURCE_DIR}/src
                                               $<TARGET_PROPERTY:sennit_base,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(sennit_cuda PRIVATE sennit_headers CUDA::cudart)
target_compile_options(sennit_cuda PRIVATE
  "$<$<COMPILE_LANGUAGE:CUDA>:${SENNIT_CUDA_TARGETS};--expt-relaxed-constexpr;--fmad=false;-lineinfo>")
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(sennit_cuda PRIVATE LINKER:--version-script=${exports} LINKER:-z,nodelete,--enable-new-dtags)
set_target_properties(sennit_cuda PROPERTIES LINK_DEPENDS ${exports} INSTALL_RPATH_USE_LINK_PATH ON)

# Keeps what ptxas says of each kernel beside its object file, for the tests of the budgets.
set_property(TARGET sennit_cuda PROPERTY CUDA_COMPILER_LAUNCHER ${PROJECT_SOURCE_DIR}/cmake/keep-ptxas-report.sh
                                                                ${CMAKE_CUDA_COMPILER_LAUNCHER})
