// One table for each instruction set. They are constant data, so naming one runs none of its code.
#pragma once

#include "kernels/host/arithmetic.h"

namespace sennit::host {

#if defined(__x86_64__)
extern const Kernels kAvx512Kernels;
extern const Kernels kAvx2Kernels;
extern const Kernels kBaselineKernels;
#elif defined(__aarch64__)
extern const Kernels kNeonKernels;
#else
#error "Sennit's host arithmetic supports x86-64 and AArch64"
#endif

}  // namespace sennit::host
