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

// With --fresh and without --iters. Small calls are cheap, and their times scatter more.
constexpr size_t kSmallBytes = size_t{64} << 10;
constexpr size_t kSmallFreshCalls = 401;
constexpr size_t kLargeFreshCalls = 41;

struct Timing {
  double seconds;  // of one call
  size_t calls;    // that the figure rests on
};

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

// This rank's seconds.
double time_after_barrier(const Job& job, const Trial& trial, size_t calls) {
  job.barrier();
  const auto start = std::chrono::steady_clock::now();
  for (size_t i = 0; i < calls; ++i) trial.call();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// For each entry, the largest among the ranks.
std::vector<double> slowest(const Job& job, std::vector<double> seconds) {
  const std::vector<double> all = job.gather(seconds.data(), seconds.size());
  for (size_t i = 0; i < all.size(); ++i) seconds[i % seconds.size()] = std::max(seconds[i % seconds.size()], all[i]);
  return seconds;
}

double time_batch(const Job& job, const Trial& trial, size_t calls) {
  return slowest(job, {time_after_barrier(job, trial, calls)})[0];
}

Timing time_until_stable(const Job& job, const Trial& trial) {
  double calls = 1;
  std::vector<double> batches;
  while (batches.size() < kBatches) {
    const double seconds = time_batch(job, trial, static_cast<size_t>(calls));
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

Timing time_fresh_calls(const Job& job, Trial& trial, size_t calls) {
  std::vector<double> seconds(calls);
  for (size_t round = 0; round < calls; ++round) {
    trial.write_input(round);
    seconds[round] = time_after_barrier(job, trial, 1);
  }
  return {median(slowest(job, std::move(seconds))), calls};
}

Timing time_calls(const Job& job, const BenchOptions& options, const Case& row, Trial& trial) {
  const std::optional<size_t> calls = options.iterations;
  if (options.fresh) {
    return time_fresh_calls(job, trial, calls.value_or(row.bytes <= kSmallBytes ? kSmallFreshCalls : kLargeFreshCalls));
  }
  if (!calls) return time_until_stable(job, trial);
  return {time_batch(job, trial, *calls) / static_cast<double>(*calls), *calls};
}

// Of the latest call, which is why it must directly follow one of the trial's.
void record_method(const Job& job, Measurement& result) {
  sennit_comm_info info{};
  info.struct_size = sizeof info;
  require(sennit_comm_get_info(job.comm(), &info));
  result.algorithm = info.algorithm;
  result.protocol = info.protocol;
  result.transport = info.transport;
}

}  // namespace

Measurement measure(const Job& job, const BenchOptions& options, const Case& row, Trial& trial) {
  trial.write_input(0);
  for (size_t i = 0; i < options.warmup_iterations; ++i) trial.call();
  const Timing timing = time_calls(job, options, row, trial);

  Measurement result;
  result.iterations = timing.calls;
  result.time_us = timing.seconds * 1e6;
  result.algbw_gbps = row.bytes == 0 ? 0 : static_cast<double>(row.bytes) / timing.seconds / 1e9;
  result.busbw_gbps = result.algbw_gbps * options.collective->bus_factor(job.ranks());

  if (options.check_iterations == 0 || !options.collective->moves_data()) {
    trial.call();
    record_method(job, result);
    return result;
  }
  size_t wrong = 0;
  for (size_t round = 1; round <= options.check_iterations; ++round) wrong += trial.check(round);
  record_method(job, result);
  const std::vector<size_t> all = job.gather(&wrong);
  result.wrong = std::accumulate(all.begin(), all.end(), size_t{0});
  return result;
}

}  // namespace sennit::command
