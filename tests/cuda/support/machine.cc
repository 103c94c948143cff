#include "cuda/support/machine.h"

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/process.h"
#include "support/rank.h"
#include "support/scale.h"

namespace sennit::test {
namespace {

gpusim_get_counters_function simulator_counters() {
  static void* const function = dlsym(RTLD_DEFAULT, "gpusim_get_counters");
  return reinterpret_cast<gpusim_get_counters_function>(function);
}

// A process that has started CUDA cannot fork ranks that use it.
int count_gpus_in_a_child() {
  const pid_t child = fork_child([] {
    int count = 0;
    _exit(cudaGetDeviceCount(&count) == cudaSuccess ? count : 0);
  });
  int status = 0;
  return waitpid(child, &status, 0) == child && WIFEXITED(status) ? WEXITSTATUS(status) : 0;
}

}  // namespace

bool is_simulated() { return simulator_counters() != nullptr; }

int gpu_count() {
  static const int count = is_simulated() ? Board::kMostRanks : count_gpus_in_a_child();
  return count;
}

gpusim_counters counters() {
  gpusim_counters now = {};
  if (is_simulated()) simulator_counters()(&now);
  return now;
}

Scale scale() { return is_simulated() ? Scale::kSimulated : Scale::kReduced; }

}  // namespace sennit::test
