// What the tests run on: real GPUs, or the simulator. Nothing here starts CUDA in the calling process.
#pragma once

#include <gtest/gtest.h>

#include "gpusim/gpusim.h"

namespace sennit::test {

bool is_simulated();
// On the simulator, as many as a job can ask for.
int gpu_count();
// Of this process. All zero on real GPUs.
gpusim_counters counters();

}  // namespace sennit::test

#define REQUIRE_SIMULATOR(what) \
  if (!sennit::test::is_simulated()) GTEST_SKIP() << "only the simulator can " what
#define REQUIRE_GPUS(count)                \
  if (sennit::test::gpu_count() < (count)) \
  GTEST_SKIP() << "needs " << (count) << " GPUs, and there are " << sennit::test::gpu_count()
