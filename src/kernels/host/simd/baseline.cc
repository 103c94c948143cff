// The kernels in SSE2, which every x86-64 CPU has. Highway 1.0.3 starts at SSSE3, so this takes that target without
// letting the compiler use it: an operation that needs more than SSE2 fails to compile.
#if defined(__x86_64__)
#define SENNIT_INSTRUCTION_SET baseline
#define HWY_BASELINE_TARGETS HWY_SSSE3
#include <hwy/base.h>
#undef HWY_PUSH_ATTRIBUTES
#undef HWY_POP_ATTRIBUTES
#define HWY_PUSH_ATTRIBUTES(target)
#define HWY_POP_ATTRIBUTES
#include "kernels/host/simd/table.h"

constinit const sennit::host::Kernels sennit::host::kBaselineKernels = sennit::host::baseline::make_kernels("baseline");
#endif
