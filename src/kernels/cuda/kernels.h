// The kernels, as cudaLaunchKernel takes them.
#pragma once

#include "protocol/gpu/work.h"

namespace sennit::gpu {

const void* executor_kernel();
const void* probe_kernel();
// Kernel::kOneShotFloat32 or a later one.
const void* small_all_reduce_kernel(Kernel kernel);

}  // namespace sennit::gpu
