add_subdirectory(insight)
add_subdirectory(tuning)

sennit_part(network
  SOURCES net/connecting.cc net/inquiry.cc net/negotiation.cc net/network.cc net/rail_choice.cc
  USES sennit_control sennit_net_transport)
# It connects links and does not carry their data: size and compile time matter more than speed.
set_target_properties(sennit_network PROPERTIES UNITY_BUILD ON)
target_compile_options(sennit_network PRIVATE $<$<CONFIG:Release>:-O1>)

set(vigil api_counters.cc deadlock.cc forming.cc mismatch.cc recorder.cc sentry.cc tracer.cc
  shrink/attendance.cc shrink/confirming.cc shrink/muster.cc shrink/porch.cc shrink/shrink.cc)
add_library(sennit SHARED ${vigil}
  api_collectives.cc api_comm.cc api_init.cc api_memory.cc api_operations.cc api_status.cc api_streams.cc api_uneven.cc
  arguments.cc batch.cc communicator.cc diagnosis.cc driver.cc formation.cc group.cc hello.cc host_stream.cc
  invited.cc issue.cc options.cc planner.cc ring_order.cc split.cc table_agreement.cc turns.cc waiter.cc windows.cc
  cuda/admission.cc cuda/attach.cc cuda/attachment.cc cuda/far_paths.cc cuda/gpu_windows.cc cuda/launch.cc
  cuda/launcher.cc cuda/long_lists.cc cuda/order.cc cuda/outcome.cc cuda/roster.cc cuda/routing.cc cuda/site.cc cuda/watchdog.cc)
add_library(sennit::sennit ALIAS sennit)
target_include_directories(sennit PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(sennit PRIVATE sennit_collectives sennit_control sennit_detect sennit_executor sennit_transport
                                     sennit_insight sennit_network sennit_tuning)
# For NVTX, which is only headers.
if(SENNIT_HAS_CUDA)
  target_include_directories(sennit SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
endif()
# nodelete: the library's threads and fork handlers outlive a dlclose.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(sennit PRIVATE LINKER:--version-script=${exports} LINKER:-z,nodelete,-z,defs LINKER:-Bsymbolic-functions)
set_target_properties(sennit PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0 LINK_DEPENDS ${exports})
sennit_precompile(sennit <algorithm> <condition_variable> <fmt/core.h> <functional> <list> <thread> <unordered_map>)

# These are off the path of a warm call, so merging them changes nothing on it.
if(NOT SENNIT_SANITIZE AND NOT DEFINED CACHE{CMAKE_UNITY_BUILD})
  set_target_properties(sennit PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  set_source_files_properties(api_init.cc diagnosis.cc formation.cc hello.cc invited.cc options.cc ring_order.cc
                              split.cc table_agreement.cc windows.cc PROPERTIES UNITY_GROUP set_up)
  set_source_files_properties(cuda/attach.cc cuda/far_paths.cc cuda/gpu_windows.cc cuda/outcome.cc cuda/routing.cc
                              cuda/site.cc cuda/watchdog.cc PROPERTIES UNITY_GROUP cuda_set_up)
  set_source_files_properties(api_comm.cc api_memory.cc api_operations.cc PROPERTIES UNITY_GROUP handles)
  set_source_files_properties(${vigil} PROPERTIES UNITY_GROUP vigil)
endif()
