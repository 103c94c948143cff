// The kernels in NEON, which every AArch64 CPU has.
#if defined(__aarch64__)
#define SENNIT_INSTRUCTION_SET neon
#define HWY_BASELINE_TARGETS HWY_NEON
#define SENNIT_ARCHITECTURE_MINIMUM
#include "kernels/host/simd/table.h"

constinit const sennit::host::Kernels sennit::host::kNeonKernels = sennit::host::neon::make_kernels("neon");
#endif
