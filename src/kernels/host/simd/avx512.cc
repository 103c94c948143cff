// The kernels in AVX-512 F, VL, DQ and BW.
#if defined(__x86_64__)
#define SENNIT_INSTRUCTION_SET avx512
#define HWY_BASELINE_TARGETS HWY_AVX3
#include "kernels/host/simd/table.h"

constinit const sennit::host::Kernels sennit::host::kAvx512Kernels = sennit::host::avx512::make_kernels("avx512");
#endif
