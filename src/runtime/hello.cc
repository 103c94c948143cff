#include "runtime/hello.h"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "base/log.h"
#include "base/settings.h"
#include "collectives/reproducible.h"
#include "transport/shm/neighbour.h"

namespace sennit {
namespace {

void require_same_choice(const Setting& setting, int first, int rank, int other) {
  if (first == other) return;
  fail(SENNIT_ERROR_MISMATCH, "rank 0 has {} {}, and rank {} has {}. Set it alike on every rank.", setting.name,
       choice_name(setting, first), rank, choice_name(setting, other));
}

// In rank 0's process, and not again for each of a program's communicators.
void warn_if_algorithm_is_overruled(const Hello& first) {
  static std::atomic<int32_t> latest{0};
  if (first.reproducible == 0 || !has_several_orders(first.size) || first.process != process_token()) return;
  // The setting's first choice is "auto".
  if (first.algorithm == 0 || folds_at_once(static_cast<Algorithm>(first.algorithm - 1))) return;
  if (latest.exchange(first.algorithm) == first.algorithm) return;
  log(LogLevel::kWarn,
      "{}={} cannot keep the order of reproducible mode, so sums, products and averages of floats do not use it. Force "
      "one_shot, two_shot or nothing.",
      kAlgorithmSetting.name, choice_name(kAlgorithmSetting, first.algorithm));
}

}  // namespace

void require_agreement(const std::vector<Hello>& hellos) {
  const Hello& first = hellos[0];
  std::vector<TableNote> tables;
  for (int rank = 0; rank < static_cast<int>(hellos.size()); ++rank) {
    const Hello& hello = hellos[rank];
    if (hello.version != first.version) {
      fail(SENNIT_ERROR_MISMATCH, "rank 0 runs Sennit version {}, and rank {} version {}. Use one library everywhere.",
           first.version, rank, hello.version);
    }
    if (hello.rank != rank || hello.size != static_cast<int>(hellos.size())) {
      fail(SENNIT_ERROR_INVALID_USAGE,
           "place {} of {} in the all-gather is held by a process that claims rank {} of {}. Give each process a rank "
           "of its own, and gather in rank order.",
           rank, hellos.size(), hello.rank, hello.size);
    }
    require_same_choice(kAlgorithmSetting, first.algorithm, rank, hello.algorithm);
    require_same_choice(kProtocolSetting, first.protocol, rank, hello.protocol);
    require_same_choice(kRoundOnceSetting, first.round_once, rank, hello.round_once);
    require_same_choice(kReproducibleSetting, first.reproducible, rank, hello.reproducible);
    tables.push_back(hello.table);
  }
  require_same_table(tables);
  warn_if_algorithm_is_overruled(first);
}

int ranks_per_cpu(std::span<const HostShare> hosts) {
  if (!is_crowded(hosts)) return 1;
  decltype(HostShare::cpus) all;
  double quota = INFINITY;
  for (const HostShare& host : hosts) {
    all |= host.cpus;
    if (host.cpu_quota != 0) quota = std::min(quota, std::ceil(host.cpu_quota));
  }
  const size_t cpus = std::max<size_t>(1, static_cast<size_t>(std::min(quota, static_cast<double>(all.count()))));
  return std::max(2, static_cast<int>((hosts.size() + cpus - 1) / cpus));
}

// Reading a known value also catches a pid that means another process in this namespace.
int probe_reading(const std::vector<Hello>& hellos, uint64_t machine) {
  for (const Hello& hello : hellos) {
    if (hello.process == process_token() || hello.machine != machine) continue;
    Token seen;
    if (const int error = shm::read_process_memory(hello.pid, hello.process_token_address, &seen, sizeof seen)) {
      return error;
    }
    if (seen != hello.process) return ESRCH;
  }
  return 0;
}

}  // namespace sennit
