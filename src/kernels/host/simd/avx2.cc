// The kernels in AVX2.
#if defined(__x86_64__)
#define SENNIT_INSTRUCTION_SET avx2
#define HWY_BASELINE_TARGETS HWY_AVX2
#include "kernels/host/simd/table.h"

constinit const sennit::host::Kernels sennit::host::kAvx2Kernels = sennit::host::avx2::make_kernels("avx2");
#endif
