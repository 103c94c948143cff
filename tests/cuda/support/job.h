// Runs a function as ranks on GPUs. See support/launch.h for what holds of all launches.
#pragma once

#include <map>
#include <string>

#include "support/launch.h"

namespace sennit::test {

// Where real GPUs are too few, ranks that would have one each are dealt out over them.
enum class Placement {
  kProcessPerGpu,
  kThreadPerGpu,
  kProcessesOnOneGpu,
  kThreadsOnOneGpu,
  kPinnedHost,  // a process for each GPU, without peer access
};
inline constexpr Placement kPlacements[] = {Placement::kProcessPerGpu, Placement::kThreadsOnOneGpu,
                                            Placement::kPinnedHost, Placement::kThreadPerGpu,
                                            Placement::kProcessesOnOneGpu};
const char* name_of(Placement placement);

using Variables = std::map<std::string, std::string>;

struct Job {
  int ranks = 2;
  Placement placement = Placement::kProcessPerGpu;
  // Beside or instead of the job's own, which keep communicators small and seed the simulator. "" unsets one.
  Variables variables = {};
};

// CUDA has not started when `body` does, so a rank that is a process may still set variables of its own.
void run(const Job& job, const RankBody& body);
// One thread, which finds at least four GPUs on the simulator.
void run_one_thread(const Variables& variables, const std::function<void()>& body);

// The device that the job gave to this thread's rank.
int assigned_gpu();

}  // namespace sennit::test
