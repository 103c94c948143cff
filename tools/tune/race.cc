// A machine's speed drifts, so every time is taken as a ratio to the own pick's in the same round. Heats find the best
// rival. The best of many noisy figures is partly luck, so a final between the two then gives the verdict.
#include "tune/race.h"

#include <algorithm>
#include <cmath>
#include <list>

#include "bench/measure.h"
#include "collectives/host_model.h"
#include "failure.h"
#include "units.h"

namespace sennit::command {
namespace {

constexpr double kRaceBatchSeconds = 0.001;
constexpr size_t kMostFreshCalls = 41;
constexpr int kHeatRounds = 3, kSemifinalRounds = 7, kFinalRounds = 7;
constexpr size_t kSemifinalists = 3;
// A final has more legs while the rival is ahead.
constexpr int kFewestLegs = 3, kMostLegs = 7;
constexpr double kAhead = 1.03;

// Beyond these, packets are several times slower than the rest.
constexpr size_t kHostPacketBytesOfARank = 4 << 10, kGpuPacketBytes = 8 << 20;
constexpr uint32_t kChunksToTry[] = {8 << 10, 16 << 10, 32 << 10};
constexpr uint32_t kChannelsToTry[] = {2, 4, 8, 16};

template <class Enum>
Enum named(std::span<const char* const> names, const std::string& name) {
  return static_cast<Enum>((std::find(names.begin(), names.end(), name) - names.begin()) % names.size());
}

// A choice, warmed up and checked on a team of its own.
class Runner {
 public:
  Runner(const Track& track, const Case& what, const Forced& forced, bool anew)
      : choice(forced),
        track_(track),
        what_(what),
        options_(track.options),
        team_(track.forcing.team_for(track.collective, forced, anew)) {
    for (const Member& member : team_->members()) {
      const size_t i = trials_.size();
      trials_.emplace_back(member, *options_.collective, what, workloads_.emplace_back(member, what),
                           track.buffers.inputs[i], track.buffers.outputs[i]);
    }
    options_.iterations = 1;
    options_.warmup_iterations = track.is_brief ? 0 : 1;
    const Measurement first = measure(track.job, *team_, options_, what, trials_);
    const Choice seen{named<Algorithm>(kAlgorithmNames, first.algorithm),
                      named<Protocol>(kProtocolNames, first.protocol)};
    ran = track.job.gather(&seen)[0];
    if (const size_t wrong = first.wrong.value_or(0); wrong > 0) {
      track.job.all_or_none([&] {
        throw Failure(kExitFailure, fmt::format("{} of {} gave {} wrong elements as {}", options_.collective->name,
                                                format_bytes(what.bytes), wrong, describe(choice.value_or(ran))));
      });
    }
    if (!track.is_brief) lengthen_batch(first.time_us / 1e6);
  }

  double time() { return time_again(track_.job, *team_, options_, what_, trials_); }

  const Forced choice;
  Choice ran;                  // as the library reports it
  std::vector<double> ratios;  // of the own pick's time to this one's

 private:
  // A first call is slow, so this takes a few steps.
  void lengthen_batch(double seconds) {
    for (size_t& calls = *options_.iterations;; seconds = time()) {
      const auto wanted = static_cast<size_t>(std::ceil(kRaceBatchSeconds / std::max(seconds, 1e-8)));
      const size_t before = std::exchange(calls, options_.fresh ? std::min(wanted, kMostFreshCalls) : wanted);
      if (calls <= 2 * before) return;
    }
  }

  const Track& track_;
  const Case& what_;
  BenchOptions options_;
  std::shared_ptr<const Team> team_;
  std::deque<Workload> workloads_;
  std::vector<Trial> trials_;
};

// Leaves the best rival first. Returns the own pick's times.
std::vector<double> run_rounds(Runner& own, std::list<Runner>& rivals, int rounds) {
  std::vector<double> times;
  for (int round = 0; round < rounds; ++round) {
    const bool own_leads = round % 2 == 0;
    if (own_leads) times.push_back(own.time());
    for (Runner& rival : rivals) rival.ratios.push_back(1 / rival.time());
    if (!own_leads) times.push_back(own.time());
    for (Runner& rival : rivals) rival.ratios.back() *= times.back();
  }
  rivals.sort([](const Runner& a, const Runner& b) { return median(a.ratios) > median(b.ratios); });
  return times;
}

std::list<Runner> enter_rivals(const Track& track, const Case& what, const Choice& own, int ranks) {
  const bool on_gpus = track.forcing.on_gpus();
  std::list<Runner> rivals;
  for (int index = 0; index < kAlgorithmCount; ++index) {
    for (const Protocol protocol : {Protocol::kPacket, Protocol::kStaged, Protocol::kDirect}) {
      const Choice choice{static_cast<Algorithm>(index), protocol};
      // Among the other algorithms, the own pick may have shorter chunks or fewer channels than this.
      const bool is_own = choice == own && !on_gpus && folds_at_once(choice.algorithm);
      const bool is_hopeless = protocol == Protocol::kPacket
                                   ? what.bytes > (on_gpus ? kGpuPacketBytes : kHostPacketBytesOfARank * ranks)
                                   : protocol == Protocol::kDirect && !on_gpus && what.bytes < kSmallestSharedBlock;
      if (is_own || is_hopeless || !implements(choice.algorithm, track.collective)) continue;
      if (rivals.emplace_back(track, what, choice, false).ran != choice) rivals.pop_back();
    }
  }
  return rivals;
}

void enter_variants(const Track& track, const Case& what, const Choice& best, std::list<Runner>& rivals) {
  for (const uint32_t chunk : kChunksToTry) {
    if (best.protocol == Protocol::kPacket || what.count * sizeof(float) <= chunk) break;
    rivals.emplace_back(track, what, Choice{best.algorithm, best.protocol, chunk}, true);
  }
  for (const uint32_t channels : kChannelsToTry) {
    // Each channel takes some KiB at least.
    if (!track.forcing.on_gpus() || what.bytes <= size_t{channels} << 11) break;
    rivals.emplace_back(track, what, Choice{best.algorithm, best.protocol, 0, channels}, true);
  }
}

void run_final(const Track& track, Verdict& verdict) {
  std::vector<double> ratios, times;
  for (int leg = 0; leg < (track.is_brief ? 1 : kMostLegs) && (leg < kFewestLegs || median(ratios) > kAhead); ++leg) {
    Runner own(track, verdict.what, std::nullopt, true);
    std::list<Runner> rival;
    rival.emplace_back(track, verdict.what, verdict.rival, true);
    for (const double time : run_rounds(own, rival, track.is_brief ? 1 : kFinalRounds)) times.push_back(time);
    ratios.insert(ratios.end(), rival.front().ratios.begin(), rival.front().ratios.end());
  }
  verdict.own_seconds = median(times);
  verdict.ratio = median(ratios);
  const auto lost = std::count_if(ratios.begin(), ratios.end(), [](double ratio) { return ratio > 1; });
  verdict.share_lost = static_cast<double>(lost) / static_cast<double>(ratios.size());
}

}  // namespace

Verdict race(const Track& track, const Case& what) {
  Runner own(track, what, std::nullopt, false);
  const int ranks = track.job.processes() * static_cast<int>(track.buffers.inputs.size());
  std::list<Runner> rivals = enter_rivals(track, what, own.ran, ranks);
  run_rounds(own, rivals, track.is_brief ? 1 : kHeatRounds);
  while (rivals.size() > kSemifinalists) rivals.pop_back();

  const bool own_is_best = rivals.empty() || median(rivals.front().ratios) < kAhead;
  enter_variants(track, what, own_is_best ? own.ran : rivals.front().ran, rivals);
  Verdict verdict{what, own.ran, median(run_rounds(own, rivals, track.is_brief ? 1 : kSemifinalRounds)), std::nullopt};
  if (rivals.empty()) return verdict;
  verdict.rival = rivals.front().choice;
  rivals.clear();
  run_final(track, verdict);
  return verdict;
}

}  // namespace sennit::command
