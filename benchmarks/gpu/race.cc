#include "race.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

namespace sennit::benchmark {
namespace {

// A round has enough calls to hide the synchronisation at its end, and no more, so that the contenders alternate often.
constexpr size_t kBytesInRound = size_t{4} << 30;
constexpr size_t kFewestCalls = 4, kMostCalls = 200;
constexpr int kWarmupRounds = 2, kRounds = 15;
constexpr size_t kSimulatedCalls = 1;
constexpr int kSimulatedRounds = 3;

// Returns what issues that many calls: eagerly, or as a graph on each GPU.
std::function<void()> batch_of(const Rig& rig, const Contender& contender, size_t calls, bool in_graph) {
  const auto eagerly = [&contender, calls] {
    for (size_t i = 0; i < calls; ++i) contender.issue();
  };
  if (!in_graph) return eagerly;

  for (const Rig::Gpu& gpu : rig.gpus()) check(cudaStreamBeginCapture(gpu.stream, cudaStreamCaptureModeRelaxed));
  eagerly();
  std::vector<std::shared_ptr<CUgraph_st>> captured;
  for (const Rig::Gpu& gpu : rig.gpus()) {
    cudaGraph_t graph = nullptr;
    check(cudaStreamEndCapture(gpu.stream, &graph));
    captured.emplace_back(graph, cudaGraphDestroy);
  }
  std::vector<std::shared_ptr<CUgraphExec_st>> graphs;
  for (size_t i = 0; i < captured.size(); ++i) {
    cudaGraphExec_t graph = nullptr;
    check(cudaSetDevice(rig.gpus()[i].device));
    check(cudaGraphInstantiateWithFlags(&graph, captured[i].get(), 0));
    graphs.emplace_back(graph, cudaGraphExecDestroy);
    check(cudaGraphUpload(graph, rig.gpus()[i].stream));
  }
  rig.synchronize();
  return [&rig, graphs] {
    for (size_t i = 0; i < graphs.size(); ++i) check(cudaGraphLaunch(graphs[i].get(), rig.gpus()[i].stream));
  };
}

double microseconds_for(const Rig& rig, const std::function<void()>& batch) {
  const auto start = std::chrono::steady_clock::now();
  batch();
  rig.synchronize();
  const std::chrono::duration<double, std::micro> elapsed = std::chrono::steady_clock::now() - start;
  rig.require_success();
  return elapsed.count();
}

double median_of(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

}  // namespace

Race run_race(Rig& rig, size_t bytes, const Method& method, const std::vector<Contender>& contenders) {
  rig.resize(bytes);
  const size_t ranks = rig.ranks().size();
  const size_t calls =
      method.simulated ? kSimulatedCalls : std::clamp(kBytesInRound / (ranks * bytes), kFewestCalls, kMostCalls);
  Race race{ranks, bytes, calls, {}};
  std::vector<std::function<void()>> batches;
  for (const Contender& contender : contenders) {
    microseconds_for(rig, contender.issue);  // whatever it sets up at its first call stays out of a capture
    batches.push_back(batch_of(rig, contender, calls, method.in_graph));
    race.timings.push_back({contender.name, {}, 0, 0});
  }

  const int warmup_rounds = method.simulated ? 0 : kWarmupRounds;
  for (int round = 0; round < warmup_rounds + (method.simulated ? kSimulatedRounds : kRounds); ++round) {
    for (size_t turn = 0; turn < contenders.size(); ++turn) {
      const size_t next = (round + turn) % contenders.size();
      const double each_us = microseconds_for(rig, batches[next]) / static_cast<double>(calls);
      if (round >= warmup_rounds) race.timings[next].samples_us.push_back(each_us);
    }
  }
  for (size_t i = 0; i < contenders.size(); ++i) {
    race.timings[i].median_us = median_of(race.timings[i].samples_us);
    if (contenders[i].sums) race.timings[i].wrong = rig.count_wrong(batches[i]);
  }
  return race;
}

std::string json_of(const Race& race) {
  std::string json = fmt::format(R"({{"ranks": {}, "bytes": {}, "calls": {})", race.ranks, race.bytes, race.calls);
  for (const Timing& timing : race.timings) {
    std::string samples;
    for (const double sample : timing.samples_us)
      samples += fmt::format("{}{:.3f}", samples.empty() ? "" : ", ", sample);
    json += fmt::format(R"(, "{}": {{"median_us": {:.3f}, "wrong": {}, "samples_us": [{}]}})", timing.name,
                        timing.median_us, timing.wrong, samples);
  }
  return json + '}';
}

}  // namespace sennit::benchmark
