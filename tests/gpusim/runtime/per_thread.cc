// The names that a program calls when it is compiled with --default-stream per-thread. In them, stream 0 is the
// thread's.
#include "gpusim/runtime/call.h"

// NOLINTBEGIN(bugprone-macro-parentheses, bugprone-reserved-identifier)
#define GPUSIM_PASTE(name, suffix) name##suffix  // after the headers have added any _v2 to the name
#define GPUSIM_PER_THREAD(name, suffix, parameters, arguments) \
  cudaError_t GPUSIM_PASTE(name, suffix) parameters {          \
    calling_thread().default_stream_is_per_thread = true;      \
    const cudaError_t status = name arguments;                 \
    calling_thread().default_stream_is_per_thread = false;     \
    return status;                                             \
  }

namespace gpusim::runtime {
extern "C" {

// clang-format off
GPUSIM_PER_THREAD(cudaMemcpy, _ptds, (void* to, const void* from, size_t n, cudaMemcpyKind kind), (to, from, n, kind))
GPUSIM_PER_THREAD(cudaMemcpyToSymbol, _ptds, (const void* to, const void* from, size_t n, size_t at, cudaMemcpyKind k),
                  (to, from, n, at, k))
GPUSIM_PER_THREAD(cudaMemcpyFromSymbol, _ptds, (void* to, const void* from, size_t n, size_t at, cudaMemcpyKind k),
                  (to, from, n, at, k))
GPUSIM_PER_THREAD(cudaMemset, _ptds, (void* to, int value, size_t n), (to, value, n))
GPUSIM_PER_THREAD(cudaMemcpyAsync, _ptsz, (void* to, const void* from, size_t n, cudaMemcpyKind k, cudaStream_t s),
                  (to, from, n, k, s))
GPUSIM_PER_THREAD(cudaMemcpyToSymbolAsync, _ptsz,
                  (const void* to, const void* from, size_t n, size_t at, cudaMemcpyKind k, cudaStream_t s),
                  (to, from, n, at, k, s))
GPUSIM_PER_THREAD(cudaMemcpyFromSymbolAsync, _ptsz,
                  (void* to, const void* from, size_t n, size_t at, cudaMemcpyKind k, cudaStream_t s),
                  (to, from, n, at, k, s))
GPUSIM_PER_THREAD(cudaMemsetAsync, _ptsz, (void* to, int value, size_t n, cudaStream_t s), (to, value, n, s))
GPUSIM_PER_THREAD(cudaMallocAsync, _ptsz, (void** pointer, size_t n, cudaStream_t s), (pointer, n, s))
GPUSIM_PER_THREAD(cudaFreeAsync, _ptsz, (void* pointer, cudaStream_t s), (pointer, s))

GPUSIM_PER_THREAD(cudaStreamQuery, _ptsz, (cudaStream_t s), (s))
GPUSIM_PER_THREAD(cudaStreamSynchronize, _ptsz, (cudaStream_t s), (s))
GPUSIM_PER_THREAD(cudaStreamGetFlags, _ptsz, (cudaStream_t s, unsigned* flags), (s, flags))
GPUSIM_PER_THREAD(cudaStreamGetId, _ptsz, (cudaStream_t s, unsigned long long* id), (s, id))
GPUSIM_PER_THREAD(cudaStreamGetPriority, _ptsz, (cudaStream_t s, int* priority), (s, priority))
#if CUDART_VERSION >= 12080
GPUSIM_PER_THREAD(cudaStreamGetDevice, _ptsz, (cudaStream_t s, int* device), (s, device))
#endif
GPUSIM_PER_THREAD(cudaStreamWaitEvent, _ptsz, (cudaStream_t s, cudaEvent_t event, unsigned flags), (s, event, flags))
GPUSIM_PER_THREAD(cudaEventRecord, _ptsz, (cudaEvent_t event, cudaStream_t s), (event, s))
GPUSIM_PER_THREAD(cudaEventRecordWithFlags, _ptsz, (cudaEvent_t event, cudaStream_t s, unsigned f), (event, s, f))
GPUSIM_PER_THREAD(cudaStreamAddCallback, _ptsz, (cudaStream_t s, cudaStreamCallback_t f, void* data, unsigned flags),
                  (s, f, data, flags))
GPUSIM_PER_THREAD(cudaLaunchHostFunc, _ptsz, (cudaStream_t s, cudaHostFn_t f, void* data), (s, f, data))

GPUSIM_PER_THREAD(cudaLaunchKernel, _ptsz, (const void* f, dim3 g, dim3 b, void** args, size_t shared, cudaStream_t s),
                  (f, g, b, args, shared, s))
GPUSIM_PER_THREAD(cudaLaunchCooperativeKernel, _ptsz,
                  (const void* f, dim3 g, dim3 b, void** args, size_t shared, cudaStream_t s),
                  (f, g, b, args, shared, s))
GPUSIM_PER_THREAD(cudaLaunchKernelExC, _ptsz, (const cudaLaunchConfig_t* c, const void* f, void** args), (c, f, args))
cudaError_t __cudaLaunchKernel_ptsz(cudaKernel_t f, dim3 g, dim3 b, void** args, size_t shared, cudaStream_t s) {
  return cudaLaunchKernel_ptsz(f, g, b, args, shared, s);
}

GPUSIM_PER_THREAD(cudaStreamBeginCapture, _ptsz, (cudaStream_t s, cudaStreamCaptureMode mode), (s, mode))
GPUSIM_PER_THREAD(cudaStreamEndCapture, _ptsz, (cudaStream_t s, cudaGraph_t* graph), (s, graph))
GPUSIM_PER_THREAD(cudaStreamIsCapturing, _ptsz, (cudaStream_t s, cudaStreamCaptureStatus* state), (s, state))
#if CUDART_VERSION >= 13000
GPUSIM_PER_THREAD(cudaStreamGetCaptureInfo, _ptsz,
                  (cudaStream_t s, cudaStreamCaptureStatus* state, unsigned long long* id, cudaGraph_t* graph,
                   const cudaGraphNode_t** nodes, const cudaGraphEdgeData** edges, size_t* n),
                  (s, state, id, graph, nodes, edges, n))
#else
GPUSIM_PER_THREAD(cudaStreamGetCaptureInfo, _ptsz,
                  (cudaStream_t s, cudaStreamCaptureStatus* state, unsigned long long* id, cudaGraph_t* graph,
                   const cudaGraphNode_t** nodes, size_t* n),
                  (s, state, id, graph, nodes, n))
#endif
GPUSIM_PER_THREAD(cudaGraphUpload, _ptsz, (cudaGraphExec_t graph, cudaStream_t s), (graph, s))
GPUSIM_PER_THREAD(cudaGraphLaunch, _ptsz, (cudaGraphExec_t graph, cudaStream_t s), (graph, s))

#if CUDART_VERSION >= 12050
GPUSIM_PER_THREAD(cudaGetDriverEntryPointByVersion, _ptsz,
                  (const char* name, void** f, unsigned version, unsigned long long flags,
                   cudaDriverEntryPointQueryResult* result),
                  (name, f, version, flags, result))
#endif
// clang-format on

}  // extern "C"
}  // namespace gpusim::runtime
// NOLINTEND(bugprone-macro-parentheses, bugprone-reserved-identifier)
