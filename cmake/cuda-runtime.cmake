# Installs NVIDIA's runtime for libsennit_cuda.so. Its licence allows that for an unchanged copy that only our library
# uses, under NVIDIA's terms. So the copy lies in a folder of its own, and never goes without the licence.
option(SENNIT_INSTALL_CUDA_RUNTIME "Install a private copy of libcudart, so that a GPU needs only its driver" ON)
set(SENNIT_CUDA_LICENCE "" CACHE FILEPATH "NVIDIA's licence for libcudart, if it is not found beside that")
if(NOT SENNIT_INSTALL_CUDA_RUNTIME)
  return()
endif()

# Looks where NVIDIA's installer, its wheels, its Debian packages and conda put it.
function(sennit_find_cuda_licence result)
  set(root ${CUDAToolkit_BIN_DIR}/..)
  file(GLOB in_wheel ${root}/dist-info/nvidia_cuda_runtime-*/licenses/License.txt)
  set(places ${root}/EULA.txt ${in_wheel}
             /usr/share/doc/cuda-cudart-${CUDAToolkit_VERSION_MAJOR}-${CUDAToolkit_VERSION_MINOR}/copyright)
  file(GLOB conda_records ${root}/conda-meta/cuda-cudart*.json ${root}/../../conda-meta/cuda-cudart*.json)
  foreach(record IN LISTS conda_records)
    file(READ ${record} json)
    string(JSON package ERROR_VARIABLE ignored GET "${json}" extracted_package_dir)
    list(APPEND places ${package}/info/licenses/LICENSE)
  endforeach()
  foreach(place IN LISTS places)
    if(EXISTS ${place})
      set(${result} ${place} PARENT_SCOPE)
      return()
    endif()
  endforeach()
endfunction()

set(cuda_licence ${SENNIT_CUDA_LICENCE})
if(NOT cuda_licence)
  sennit_find_cuda_licence(cuda_licence)
endif()
if(NOT cuda_licence)
  install(CODE [[message(WARNING "NVIDIA's licence was not found, so the CUDA runtime is left out, and must be on the \
library path of each machine. To include it, configure with -DSENNIT_CUDA_LICENCE=FILE.")]])
  return()
endif()

set(runtime_folder sennit/cuda)
file(REAL_PATH ${CUDA_cudart_LIBRARY} runtime)
install(FILES ${runtime} DESTINATION ${CMAKE_INSTALL_LIBDIR}/${runtime_folder}
        RENAME libcudart.so.${CUDAToolkit_VERSION_MAJOR})
file(REAL_PATH ${cuda_licence} cuda_licence)
install(FILES ${cuda_licence} DESTINATION ${CMAKE_INSTALL_LIBDIR}/${runtime_folder} RENAME LICENSE)
# A RUNPATH, which yields to a runtime that the program has loaded, and to LD_LIBRARY_PATH.
set_target_properties(sennit_cuda PROPERTIES INSTALL_RPATH "$ORIGIN/${runtime_folder}" INSTALL_RPATH_USE_LINK_PATH OFF)
