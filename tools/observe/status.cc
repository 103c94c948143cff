// `sennit status`: looks twice at the running jobs, and shows what each rank does and who holds the others up.
#include <algorithm>
#include <cmath>
#include <memory>
#include <thread>

#include "failure.h"
#include "observe/asking.h"
#include "observe/rank_table.h"
#include "report/json_text.h"
#include "subcommand.h"
#include "units.h"

namespace sennit::command {
namespace observe {
namespace {

struct StatusOptions {
  std::optional<int> pid;
  double interval_seconds = 1;
  bool json = false;
  bool prometheus = false;
};

struct Pace {
  double calls_per_second;
  double bytes_per_second;
  double waiting_share;
};

std::map<int, Pace> paces_between(const Snapshot& before, const Snapshot& after) {
  const double seconds = std::max(after.time - before.time, 1e-3);
  const auto rate = [&](uint64_t from, uint64_t to) { return static_cast<double>(to - std::min(from, to)) / seconds; };
  const auto calls = [](const Standing& standing) {
    return standing.latest.sequence + standing.latest_transfer.sequence;
  };
  std::map<int, Pace> paces;
  for (const auto& [rank, sighting] : after.ranks) {
    const auto earlier = before.ranks.find(rank);
    if (earlier == before.ranks.end() || earlier->second.standing.condition == Condition::kUnknown) continue;
    const Standing &from = earlier->second.standing, &to = sighting.standing;
    if (to.condition != Condition::kRunning && to.condition != Condition::kWaiting) continue;
    paces[rank] = {rate(calls(from), calls(to)), rate(from.bytes, to.bytes),
                   std::min(1.0, rate(from.waited_nanoseconds, to.waited_nanoseconds) / 1e9)};
  }
  return paces;
}

// The rank that the others wait for is the one that hardly waits itself.
Blame find_straggler(const Snapshot& snapshot, const std::map<int, Pace>& paces) {
  constexpr double kLongStall = 0.5, kTellingDifference = 0.25;
  if (snapshot.failure)
    return {snapshot.failure->culprits(), fmt::format("It has failed: {}", snapshot.failure->what())};
  if (std::optional<Blame> blame = blame_longest_stall(snapshot, kLongStall))
    return {blame->culprits, "Held up: " + blame->text};
  std::vector<std::pair<double, int>> shares;
  shares.reserve(paces.size());
  for (const auto& [rank, pace] : paces) shares.emplace_back(pace.waiting_share, rank);
  std::ranges::sort(shares);
  const double usual = shares.empty() ? 0 : shares[shares.size() / 2].first;
  Blame blame;
  for (const auto& [share, rank] : shares) {
    if (share < usual - kTellingDifference && share < usual / 2) blame.culprits.push_back(rank);
  }
  if (blame.culprits.empty()) return {{}, "No straggler."};
  std::ranges::sort(blame.culprits);
  blame.text =
      fmt::format("Straggler: {}, waiting {:.0f}% of the time where the others wait {:.0f}%.",
                  sennit::describe_ranks(blame.culprits, describer_of(snapshot)), 100 * shares[0].first, 100 * usual);
  return blame;
}

std::string status_text(const Snapshot& snapshot, const std::map<int, Pace>& paces) {
  std::vector<std::vector<std::string>> rows{{"rank", "where", "state", "calls/s", "throughput", "waiting", "call"}};
  for (const auto& [rank, sighting] : snapshot.ranks) {
    const auto found = paces.find(rank);
    const Pace* pace = found != paces.end() ? &found->second : nullptr;
    rows.push_back(
        {std::to_string(rank), sighting.whereabouts, kConditionNames[static_cast<int>(sighting.standing.condition)],
         pace != nullptr ? fmt::format("{:.0f}", pace->calls_per_second) : "-",
         pace != nullptr ? format_bytes(static_cast<size_t>(pace->bytes_per_second)) + "/s" : "-",
         pace != nullptr ? fmt::format("{:.0f}%", 100 * pace->waiting_share) : "-", current_call(sighting.standing)});
  }
  return fmt::format("{}\n{}  {}\n", heading_of(snapshot), table_of(rows), find_straggler(snapshot, paces).text);
}

JsonText status_json(const Snapshot& snapshot, const std::map<int, Pace>& paces) {
  std::vector<JsonText> ranks;
  for (const auto& [rank, sighting] : snapshot.ranks) {
    const Pace pace = paces.contains(rank) ? paces.at(rank) : Pace{NAN, NAN, NAN};
    ranks.push_back(JsonText::object({{"rank", rank},
                                      {"where", sighting.whereabouts},
                                      {"state", kConditionNames[static_cast<int>(sighting.standing.condition)]},
                                      {"call", current_call(sighting.standing)},
                                      {"calls_per_second", pace.calls_per_second},
                                      {"bytes_per_second", pace.bytes_per_second},
                                      {"waiting_share", pace.waiting_share}}));
  }
  const Blame straggler = find_straggler(snapshot, paces);
  return JsonText::object({{"communicator", snapshot.communicator},
                           {"name", snapshot.name},
                           {"ranks", JsonText::list(ranks)},
                           {"stragglers", JsonText::list_of(straggler.culprits)},
                           {"verdict", straggler.text}});
}

int show_status(const StatusOptions& options) {
  if (options.json && options.prometheus) throw usage_error("--json and --prometheus exclude each other. Give one.");
  const Answers before = ask_processes(options.pid);
  if (options.prometheus) {
    print_output(prometheus_text(std::vector<Snapshot>(before.snapshots.begin(), before.snapshots.end())));
    return 0;
  }
  if (before.snapshots.empty() && !before.silent.empty()) {
    throw Failure(kExitFailure,
                  fmt::format("process {} is stopped, or does not answer. Ask another rank's.", before.silent[0]));
  }
  if (before.snapshots.empty()) {
    throw Failure(kExitFailure, fmt::format("{} a communicator. Run this on one of the job's machines, as its user.",
                                            options.pid ? fmt::format("process {} does not have", *options.pid)
                                                        : "no process here has"));
  }
  std::this_thread::sleep_for(std::chrono::duration<double>(options.interval_seconds));
  const Answers after = ask_processes(options.pid);
  // Any one rank tells of all. The lowest that answered both times does.
  std::map<std::string, std::pair<const Snapshot*, const Snapshot*>> looks;
  for (const Snapshot& first : before.snapshots) {
    const auto second = std::ranges::find_if(after.snapshots, [&](const Snapshot& other) {
      return other.communicator == first.communicator && other.rank == first.rank;
    });
    auto& look = looks.try_emplace(first.communicator, &first, nullptr).first->second;
    if (second != after.snapshots.end() && (look.second == nullptr || first.rank < look.first->rank))
      look = {&first, &*second};
  }
  std::string text;
  std::vector<JsonText> objects;
  for (const auto& [communicator, look] : looks) {
    const Snapshot& latest = look.second != nullptr ? *look.second : *look.first;
    const auto paces = look.second != nullptr ? paces_between(*look.first, latest) : std::map<int, Pace>();
    text += (text.empty() ? "" : "\n") + status_text(latest, paces);
    objects.push_back(status_json(latest, paces));
  }
  print_output(options.json
                   ? JsonText::object({{"version", 1}, {"communicators", JsonText::list(objects)}}).text() + "\n"
                   : text);
  return 0;
}

}  // namespace
}  // namespace observe

Subcommand status_command() {
  const auto o = std::make_shared<observe::StatusOptions>();
  return {"status",
          "Show the running jobs that have a rank on this machine, and who holds the others up",
          "sennit status --interval 5",
          {{"PID", "", "Only this process's communicators (default: all of this user's)",
            [o](Flag f) { o->pid = static_cast<int>(parse_whole_number(f, 1, INT32_MAX)); }},
           {"--interval", "SECONDS", "The time over which rates are taken (default: 1)",
            [o](Flag f) { o->interval_seconds = parse_seconds(f); }},
           {"--json", nullptr, "Print one JSON object", [o](Flag) { o->json = true; }},
           {"--prometheus", nullptr, "Print the counters of this machine's ranks, in Prometheus's text format",
            [o](Flag) { o->prometheus = true; }}},
          [o](const std::vector<std::string>&) { return observe::show_status(*o); }};
}

}  // namespace sennit::command
