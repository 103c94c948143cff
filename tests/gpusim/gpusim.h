/* What the simulator offers beyond the CUDA runtime. Find it with dlsym: the real runtime has none of it. */
#pragma once

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* For this process. Calls that were refused are not counted. */
typedef struct gpusim_counters {
  /* Totals so far. Captured work counts each time that its graph is launched, and not when it is captured. */
  uint64_t kernel_launches; /* cooperative ones included */
  uint64_t cooperative_launches;
  uint64_t copies;             /* and memsets */
  uint64_t device_allocations; /* cudaMalloc, cudaMallocAsync and cudaMallocManaged */
  uint64_t pinned_allocations; /* cudaHostAlloc, cudaMallocHost and cudaHostRegister */
  uint64_t events_created;
  uint64_t streams_created;
  uint64_t synchronizations; /* calls that wait for the GPU when it is busy, such as cudaFree and cudaMemcpy */

  /* Held now. Bytes are as requested, and leave out the variables of modules. */
  uint64_t live_device_bytes;
  uint64_t live_pinned_bytes;
  uint64_t open_ipc_mappings;
  uint64_t live_events;
  uint64_t live_streams;
} gpusim_counters;

/* Does not start the runtime, so it may be called before a fork. */
void gpusim_get_counters(gpusim_counters* counters);
typedef void (*gpusim_get_counters_function)(gpusim_counters* counters);

#ifdef __cplusplus
}
#endif
