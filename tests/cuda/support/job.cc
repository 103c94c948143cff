#include "cuda/support/job.h"

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <string_view>

#include "cuda/support/machine.h"
#include "support/random.h"
#include "support/scale.h"

namespace sennit::test {
namespace {

thread_local int gpu_of_this_rank = 0;

class ScopedVariables {
 public:
  explicit ScopedVariables(const Variables& variables) {
    for (const auto& [name, value] : variables) {
      const char* before = std::getenv(name.c_str());
      before_[name] = before != nullptr ? std::optional<std::string>(before) : std::nullopt;
      value.empty() ? unsetenv(name.c_str()) : setenv(name.c_str(), value.c_str(), 1);
    }
  }
  ScopedVariables(const ScopedVariables&) = delete;
  ~ScopedVariables() {
    for (const auto& [name, value] : before_) value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str());
  }

 private:
  std::map<std::string, std::optional<std::string>> before_;
};

bool uses_threads(Placement placement) {
  return placement == Placement::kThreadPerGpu || placement == Placement::kThreadsOnOneGpu;
}

int gpus_of(const Job& job) {
  const bool on_one = job.placement == Placement::kProcessesOnOneGpu || job.placement == Placement::kThreadsOnOneGpu;
  return on_one ? 1 : std::min(job.ranks, gpu_count());
}

// Counts up over a test's jobs, from a start that depends only on the seed and on the test's name without its
// parameter.
uint64_t next_turn() {
  static const testing::TestInfo* test = nullptr;
  static uint64_t turn = 0;
  const testing::TestInfo* current = testing::UnitTest::GetInstance()->current_test_info();
  if (std::exchange(test, current) == current) return ++turn;
  Random random(test_seed());
  for (const char* letter = test->name(); *letter != '\0' && *letter != '/'; ++letter) random = random.branch(*letter);
  return turn = random.below(1'000'000);
}

Variables variables_of(const Job& job, uint64_t turn) {
  Variables variables = job.variables;
  variables.insert({{"SENNIT_CUDA_MEMORY", "2"},
                    {"SENNIT_CUDA_P2P", job.placement == Placement::kPinnedHost ? "0" : "1"},
                    {"GPUSIM_DEVICES", std::to_string(std::max(job.ranks, 4))},
                    {"GPUSIM_ARCH", turn % 2 == 0 ? "90" : "80"},
                    {"GPUSIM_SEED", std::to_string(turn)}});
  if (uses_threads(job.placement) && gpus_of(job) < job.ranks) {
    // Kernels that wait for each other must all be resident, and in different work queues.
    variables.insert({{"SENNIT_CUDA_BLOCKS", "3"},
                      {"GPUSIM_SMS", std::to_string(8 * job.ranks)},
                      {"CUDA_DEVICE_MAX_CONNECTIONS", "32"}});
  }
  return variables;
}

void run_in_turn(const Job& job, uint64_t turn, const RankBody& body) {
  ASSERT_GT(gpu_count(), 0) << "CUDA finds no GPU. To use the simulator, run under ctest, or put the build's gpusim "
                               "folder on LD_LIBRARY_PATH.";
  const Variables variables = variables_of(job, turn);
  testing::Message trace;
  trace << job.ranks << " ranks, " << name_of(job.placement) << ", SENNIT_TEST_SEED=" << test_seed();
  for (const auto& [name, value] : variables) trace << " " << name << "=" << value;
  SCOPED_TRACE(trace);
  const ScopedVariables scope(variables);
  const int gpus = gpus_of(job);
  launch(job.ranks, uses_threads(job.placement) ? RanksAs::kThreads : RanksAs::kProcesses, [&](Rank& rank) {
    gpu_of_this_rank = rank.index % gpus;
    body(rank);
  });
}

// The host's tests know nothing of placements, architectures and slots, so each of their jobs gets the next of each.
// The rank counts 2, 3, 4, 5 and 8 of one test get five different placements.
void run_somewhere(int ranks, std::optional<RanksAs> mode, const RankBody& body) {
  const uint64_t turn = 2 * next_turn() + std::min(ranks, 6);
  Job job = {ranks};
  for (uint64_t choice = turn;; ++choice) {
    job.placement = kPlacements[choice % std::size(kPlacements)];
    // Processes take turns on a real GPU, which is too slow for a sweep among many.
    const bool is_crowded = !is_simulated() && ranks > 2 * gpus_of(job);
    if (mode ? uses_threads(job.placement) == (mode == RanksAs::kThreads)
             : uses_threads(job.placement) || !is_crowded) {
      break;
    }
  }
  constexpr const char* kMebibytes[] = {"1", "4", "16"};
  job.variables["SENNIT_CUDA_MEMORY"] = is_simulated() || turn % 3 == 0 ? kMebibytes[turn % 3] : "";
  run_in_turn(job, turn, body);
}

}  // namespace

const char* name_of(Placement placement) {
  constexpr const char* kPlacementNames[] = {"ProcessPerGpu", "ThreadPerGpu", "ProcessesOnOneGpu", "ThreadsOnOneGpu",
                                             "PinnedHost"};
  return kPlacementNames[static_cast<int>(placement)];
}

void run(const Job& job, const RankBody& body) { run_in_turn(job, next_turn(), body); }

void run_one_thread(const Variables& variables, const std::function<void()>& body) {
  run({1, Placement::kProcessPerGpu, variables}, [&](Rank&) { body(); });
}

int assigned_gpu() { return gpu_of_this_rank; }

void run_ranks(int ranks, const RankBody& body) { run_somewhere(ranks, std::nullopt, body); }
void run_ranks(int ranks, RanksAs mode, const RankBody& body) { run_somewhere(ranks, mode, body); }

}  // namespace sennit::test
