# Only their headers: the libraries are loaded at run time, where they exist.
find_path(HWLOC_INCLUDE_DIR hwloc.h REQUIRED)
find_path(VERBS_INCLUDE_DIR infiniband/verbs.h REQUIRED)
sennit_part(detect
  SOURCES cpus.cc detect.cc gpus.cc hwloc_source.cc nvml_source.cc order.cc pci.cc placement.cc ports.cc
          sysfs.cc verbs.cc
  USES sennit_topology_files ${CMAKE_DL_LIBS})
target_include_directories(sennit_detect SYSTEM PRIVATE ${HWLOC_INCLUDE_DIR} ${VERBS_INCLUDE_DIR})
# It runs once, and its time goes to system calls: size and compile time matter more than speed.
target_compile_options(sennit_detect PRIVATE $<$<CONFIG:Release>:-O1>)
