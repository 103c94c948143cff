// The kernels in SSE2, which every x86-64 CPU has.
#if defined(__x86_64__)
#define SENNIT_INSTRUCTION_SET baseline
#define HWY_BASELINE_TARGETS HWY_SSSE3
#define SENNIT_ARCHITECTURE_MINIMUM
#include "kernels/host/simd/table.h"

constinit const sennit::host::Kernels sennit::host::kBaselineKernels = sennit::host::baseline::make_kernels("baseline");
#endif
