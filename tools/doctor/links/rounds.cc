#include "doctor/links/rounds.h"

#include <algorithm>
#include <chrono>
#include <thread>

#include "base/wait.h"
#include "doctor/links/comparison.h"
#include "doctor/links/pairing.h"
#include "doctor/links/probe.h"
#include "topo/describe.h"

namespace sennit::command::doctor {
namespace {

// Up to this many are retested with the rest of the job at rest, since pairs may share a switch's uplink.
constexpr size_t kMostLoneRetests = 16;
// The rest of the time is kept for retests.
constexpr double kFirstPassShare = 2.0 / 3;
// So that one burst of other work does not spoil every retest.
constexpr std::chrono::milliseconds kPauseBeforeRetest{100};

class Tester {
 public:
  Tester(const Job& job, const Subject* subject, const Gpu* gpu, Report& report)
      : job_(job), subject_(subject), gpu_(gpu), report_(report) {}

  // Returns how many pairs it had no time for.
  size_t run(const std::vector<Round>& rounds, double until_seconds) {
    size_t left = 0;
    for (const Round& round : rounds) {
      if (seconds_ < until_seconds) {
        play(round);
      } else {
        left += round.size();
      }
    }
    return left;
  }

 private:
  struct Outcome {
    Link link;
    double seconds = 0;
  };

  void play(const Round& round) {
    Outcome own;
    for (const Pair& pair : round) {
      if (pair.from == job_.process()) own.link = measure(pair.to, pair.on_gpus);
      if (pair.to == job_.process()) own.link = measure(pair.from, pair.on_gpus);
    }
    own.seconds = now_seconds() - start_;
    for (const Outcome& outcome : job_.gather(&own)) {
      if (outcome.link.from >= 0) record(report_.links, outcome.link);
      seconds_ = std::max(seconds_, outcome.seconds);
    }
  }

  Link measure(int peer, bool on_gpus) {
    const Seat &own = report_.seats[job_.process()], &other = report_.seats[peer];
    std::optional<Probe>& probe = probes_[on_gpus];
    if (!probe) probe.emplace(job_, on_gpus ? gpu_ : nullptr, on_gpus && own.is_simulated);
    Link link = probe->measure(peer);
    if (!on_gpus) return link;
    if (own.machine != other.machine) {
      const int distance = std::max(own.nic_distance, other.nic_distance);
      if (distance > 0) store_text(link.path, topo::kDistanceNames[distance]);
    } else if (subject_ != nullptr) {
      const int from = subject_->machine.find_bus_id(text_in(own.gpu));
      const int to = subject_->machine.find_bus_id(text_in(other.gpu));
      if (from == topo::kNoNode || to == topo::kNoNode) return link;
      store_text(link.path, view::distance_code(subject_->machine, subject_->survey.routes.path(from, to)));
    }
    return link;
  }

  const Job& job_;
  const Subject* subject_;
  const Gpu* gpu_;
  Report& report_;
  std::optional<Probe> probes_[2];  // on the host and on the GPU
  const double start_ = now_seconds();
  double seconds_ = 0;  // the same on all ranks, so that they stop together
};

}  // namespace

size_t test_links(const Job& job, const Subject* subject, const Gpu* gpu, double seconds, Report& report) {
  Tester tester(job, subject, gpu, report);
  const size_t untested = tester.run(deal_rounds(choose_pairs(report.seats), report.seats), seconds * kFirstPassShare);
  // A retest can raise the standard, and so bring new suspects, which need their own.
  for (int pass = 0; pass < 2 * kRetests; ++pass) {
    const std::vector<Pair> pairs = pairs_to_retest(report.links, report.seats);
    if (pairs.empty()) break;
    std::vector<Round> rounds;
    if (pairs.size() > kMostLoneRetests) {
      rounds = deal_rounds(pairs, report.seats);
    } else {
      for (const Pair& pair : pairs) rounds.push_back({pair});
    }
    std::this_thread::sleep_for(kPauseBeforeRetest);
    if (tester.run(rounds, seconds) > 0) break;
  }
  return untested;
}

}  // namespace sennit::command::doctor
