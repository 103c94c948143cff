#include "bench/measure.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numeric>

namespace sennit::command {
namespace {

// Without --iters: batches long enough to hide the clock and the ranks' skew, and enough of them for a median to
// ignore the odd interruption.
constexpr double kBatchSeconds = 0.002;
constexpr size_t kBatches = 9;
constexpr size_t kLeastBatches = 3;
constexpr double kEnoughSeconds = 0.5;

constexpr size_t kWarmupCalls = 3;

// With --fresh and without --iters. Small calls are cheap, and their times scatter more.
constexpr size_t kSmallBytes = size_t{64} << 10;
constexpr size_t kSmallFreshCalls = 401;
constexpr size_t kLargeFreshCalls = 41;

struct Timing {
  double seconds;  // of one call
  size_t calls;    // that the figure rests on
};

// The calls of all of this process's ranks.
struct Subject {
  const Job& job;
  const Team& team;
  std::span<Trial> trials;

  void issue(size_t calls) const {
    for (size_t i = 0; i < calls; ++i) team.together([&](size_t member) { return trials[member].call(); });
  }
  void finish() const {
    team.synchronize();
    team.require_success();
  }
  void write_input(size_t round) const {
    for (Trial& trial : trials) trial.write_input(round);
  }

  // This process's seconds, until the work has ended.
  template <typename Work>
  double time_after_barrier(Work work) const {
    job.barrier();
    const auto start = std::chrono::steady_clock::now();
    work();
    team.synchronize();
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    team.require_success();
    return elapsed.count();
  }
};

// For each entry, the largest among the processes.
std::vector<double> slowest(const Job& job, std::vector<double> seconds) {
  const std::vector<double> all = job.gather(seconds.data(), seconds.size());
  for (size_t i = 0; i < all.size(); ++i) seconds[i % seconds.size()] = std::max(seconds[i % seconds.size()], all[i]);
  return seconds;
}

double time_batch(const Subject& subject, size_t calls) {
  return slowest(subject.job, {subject.time_after_barrier([&] { subject.issue(calls); })})[0];
}

Timing time_until_stable(const Subject& subject) {
  double calls = 1;
  std::vector<double> batches;
  while (batches.size() < kBatches) {
    const double seconds = time_batch(subject, static_cast<size_t>(calls));
    if (seconds < kBatchSeconds) {
      // Any earlier batches of this length were long only because something disturbed them.
      batches.clear();
      calls = std::ceil(calls * std::min(1.5 * kBatchSeconds / seconds, 30.0));
      continue;
    }
    batches.push_back(seconds);
    if (batches.size() >= kLeastBatches && median(batches) * static_cast<double>(batches.size()) > kEnoughSeconds)
      break;
  }
  return {median(batches) / calls, static_cast<size_t>(calls) * batches.size()};
}

Timing time_fresh_calls(const Subject& subject, size_t calls) {
  std::vector<double> seconds(calls);
  for (size_t round = 0; round < calls; ++round) {
    subject.write_input(round);
    seconds[round] = subject.time_after_barrier([&] { subject.issue(1); });
  }
  return {median(slowest(subject.job, std::move(seconds))), calls};
}

Timing time_graph(const Subject& subject, size_t calls, size_t launches) {
  const Team::Graphs graphs = subject.team.capture([&] { subject.issue(calls); });
  subject.team.launch(graphs);  // the first launch also uploads the graph
  subject.finish();
  const double seconds = subject.time_after_barrier([&] {
    for (size_t i = 0; i < launches; ++i) subject.team.launch(graphs);
  });
  return {slowest(subject.job, {seconds})[0] / static_cast<double>(calls * launches), calls * launches};
}

Timing time_calls(const Subject& subject, const BenchOptions& options, const Case& row) {
  const std::optional<size_t> calls = options.iterations;
  if (options.graph_launches > 0) return time_graph(subject, options.calls_in_graph(), options.graph_launches);
  if (options.fresh) {
    return time_fresh_calls(subject, calls.value_or(row.bytes <= kSmallBytes ? kSmallFreshCalls : kLargeFreshCalls));
  }
  if (!calls) return time_until_stable(subject);
  return {time_batch(subject, *calls) / static_cast<double>(*calls), *calls};
}

// Makes one call in the way that the timed ones were made.
void call_once(const Subject& subject, const BenchOptions& options) {
  Team::Graphs graphs;
  if (options.graph_launches > 0) {
    graphs = subject.team.capture([&] { subject.issue(1); });
    subject.team.launch(graphs);
  } else {
    subject.issue(1);
  }
  subject.finish();
}

// Of the latest call, which is why it must directly follow one of the trial's.
void record_method(const Team& team, Measurement& result) {
  sennit_comm_info info{};
  info.struct_size = sizeof info;
  require(sennit_comm_get_info(team.members()[0].comm, &info));
  result.algorithm = info.algorithm;
  result.protocol = info.protocol;
  result.transport = info.transport;
}

}  // namespace

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

Measurement measure(const Job& job, const Team& team, const BenchOptions& options, const Case& row,
                    std::span<Trial> trials) {
  const Subject subject{job, team, trials};
  subject.write_input(0);
  subject.issue(options.warmup_iterations.value_or(kWarmupCalls));
  subject.finish();
  const Timing timing = time_calls(subject, options, row);

  Measurement result;
  result.iterations = timing.calls;
  result.time_us = timing.seconds * 1e6;
  result.algbw_gbps = row.bytes == 0 ? 0 : static_cast<double>(row.bytes) / timing.seconds / 1e9;
  result.busbw_gbps = result.algbw_gbps * options.collective->bus_factor(team.ranks());

  if (options.check_iterations == 0 || !options.collective->moves_data()) {
    call_once(subject, options);
    record_method(team, result);
    return result;
  }
  size_t wrong = 0;
  for (size_t round = 1; round <= options.check_iterations; ++round) {
    for (Trial& trial : trials) trial.prepare_check(round);
    call_once(subject, options);
    for (Trial& trial : trials) wrong += trial.count_wrong(round);
  }
  record_method(team, result);
  const std::vector<size_t> all = job.gather(&wrong);
  result.wrong = std::accumulate(all.begin(), all.end(), size_t{0});
  return result;
}

double time_again(const Job& job, const Team& team, const BenchOptions& options, const Case& row,
                  std::span<Trial> trials) {
  return time_calls({job, team, trials}, options, row).seconds;
}

}  // namespace sennit::command
