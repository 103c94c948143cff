// `sennit diagnose`: puts the ranks' dumps together, and names the culprit.
#include <algorithm>
#include <ctime>
#include <memory>

#include "failure.h"
#include "observe/rank_table.h"
#include "observe/reading.h"
#include "report/json_text.h"
#include "subcommand.h"

namespace sennit::command {
namespace observe {
namespace {

constexpr size_t kLongestDump = 4 << 20;

struct DiagnoseOptions {
  std::string folder;
  bool json = false;
};

// One communicator's dumps.
class Case {
 public:
  explicit Case(std::vector<Reading> dumps) : dumps_(std::move(dumps)) {
    std::ranges::sort(dumps_, {}, &Snapshot::time);
    merged_ = dumps_[0];
    // The earliest witness saw the failure least disturbed. A rank knows best what it called, but not that it was
    // stopped.
    for (const Reading& dump : dumps_) {
      for (const auto& [rank, sighting] : dump.ranks) {
        Standing& known = merged_.ranks.try_emplace(rank, sighting).first->second.standing;
        const bool was_seen = known.condition != Condition::kUnknown;
        const bool has_only_left = known.condition == Condition::kLeft || known.condition == Condition::kRunning;
        if (!was_seen || (rank == dump.rank && !known.is_silent() && (!has_only_left || sighting.standing.stall)))
          known = sighting.standing;
      }
    }
    for (int rank = 0; rank < merged_.size; ++rank) {
      const auto dump = std::ranges::find(dumps_, rank, &Snapshot::rank);
      if (dump == dumps_.end()) missing_.push_back(rank);
      if (dump != dumps_.end() && !dump->is_whole) cut_short_.push_back(rank);
    }
    blame_ = judge();
  }

  double time() const { return merged_.time; }

  std::string text() const {
    const auto seconds = static_cast<time_t>(std::clamp(merged_.time, 0.0, 1e11));
    char when[40] = {};
    std::strftime(when, sizeof when, "%F %T UTC", std::gmtime(&seconds));
    std::string text = fmt::format("{}, at {}\n", heading_of(merged_), &when[0]);
    text += fmt::format(
        "  Culprit: {}\n  {}\n",
        blame_.culprits.empty() ? "unknown" : sennit::describe_ranks(blame_.culprits, describer_of(merged_)),
        blame_.text);
    if (!missing_.empty()) text += fmt::format("  No dump from {}.\n", name_ranks(missing_));
    if (!cut_short_.empty()) text += fmt::format("  Cut short or damaged: the dump of {}.\n", name_ranks(cut_short_));
    std::map<std::pair<std::string, std::string>, std::vector<int>> alike;
    for (const auto& [rank, sighting] : merged_.ranks) {
      const Standing& standing = sighting.standing;
      if (standing.condition == Condition::kUnknown && standing.latest.sequence == 0) continue;
      alike[{kConditionNames[static_cast<int>(standing.condition)], current_call(standing)}].push_back(rank);
    }
    std::vector<std::vector<std::string>> rows{{"who", "state", "call"}};
    for (const auto& [key, ranks] : alike) rows.push_back({name_ranks(ranks), key.first, key.second});
    return alike.empty() ? text : text + "\n" + table_of(rows);
  }

  JsonText json() const {
    return JsonText::object({{"communicator", merged_.communicator},
                             {"name", merged_.name},
                             {"size", merged_.size},
                             {"time", static_cast<int64_t>(std::clamp(merged_.time, 0.0, 1e18))},
                             {"culprits", JsonText::list_of(blame_.culprits)},
                             {"cause", blame_.text},
                             {"missing", JsonText::list_of(missing_)},
                             {"cut_short", JsonText::list_of(cut_short_)}});
  }

 private:
  // The records together may show more than any rank knew when it failed.
  std::optional<Blame> first_mismatch() const {
    std::map<uint64_t, std::map<int, RecordedCall>> calls;
    for (const Reading& dump : dumps_) {
      for (const auto& [rank, sighting] : dump.ranks)
        calls[sighting.standing.latest.sequence][rank] = sighting.standing.latest.call;
      for (const NumberedCall& call : dump.calls) calls[call.sequence][dump.rank] = call.call;
    }
    for (const auto& [sequence, by_rank] : calls) {
      Camps camps;
      for (const auto& [rank, call] : by_rank) camps[call].push_back(rank);
      if (sequence == 0 || camps.size() < 2) continue;
      Blame blame = blame_mismatch(camps, describer_of(merged_));
      blame.text = fmt::format("call #{}: {}", sequence, blame.text);
      return blame;
    }
    return std::nullopt;
  }

  // What most ranks were told. One that aborted a hung job is not its cause.
  std::optional<Blame> reported(bool heeds_aborts) const {
    std::map<std::vector<int>, int> votes;
    std::vector<const Error*> failures;
    for (const Reading& dump : dumps_) {
      if (!dump.failure || (dump.failure->status() == SENNIT_ERROR_ABORTED && !heeds_aborts)) continue;
      failures.push_back(&*dump.failure);
      votes[dump.failure->culprits()] += dump.failure->culprits().empty() ? 0 : 1;
    }
    const auto best =
        std::ranges::max_element(failures, {}, [&](const Error* failure) { return votes[failure->culprits()]; });
    return best == failures.end() ? std::nullopt : std::optional(Blame{(*best)->culprits(), (*best)->what()});
  }

  Blame judge() const {
    const std::optional<Blame> mismatch = first_mismatch(), told = reported(false);
    if (mismatch && (!told || told->culprits.empty() || mismatch->culprits.size() <= told->culprits.size()))
      return *mismatch;
    if (told) return *told;
    if (const std::optional<Blame> blame = blame_longest_stall(merged_, 0)) return *blame;
    return reported(true).value_or(Blame{{}, "The dumps end before they say what failed."});
  }

  std::vector<Reading> dumps_;
  Snapshot merged_;
  std::vector<int> missing_, cut_short_;
  Blame blame_;
};

int diagnose(const std::string& folder, bool as_json) {
  if (folder.empty()) throw usage_error("give the folder of the dumps, which a failed rank's log names.");
  std::map<std::pair<std::string, int>, std::vector<Reading>> dumps;
  std::vector<std::string> unread;
  for (const std::string& path : files_in(folder, ".jsonl")) {
    try {
      for (Reading& dump : read_snapshots(contents_of(path, kLongestDump)))
        dumps[{dump.communicator, dump.size}].push_back(std::move(dump));
    } catch (const Failure& failure) {
      unread.push_back(fmt::format("{}: {}", path, failure.what()));
    }
  }
  if (dumps.empty()) {
    throw usage_error("'{}' holds no dump{}. Ranks save them when a communicator fails, in SENNIT_RECORDER_DIR.",
                      folder, unread.empty() ? "" : " that can be read (" + unread[0] + ")");
  }
  std::vector<Case> cases;
  cases.reserve(dumps.size());
  for (auto& [key, readings] : dumps) cases.emplace_back(std::move(readings));
  std::ranges::sort(cases, {}, &Case::time);
  std::string text = cases.size() > 1 ? fmt::format("{} communicators failed, in this order.\n\n", cases.size()) : "";
  std::vector<JsonText> objects;
  for (const Case& one : cases) {
    text += (objects.empty() ? "" : "\n") + one.text();
    objects.push_back(one.json());
  }
  for (const std::string& reason : unread) text += fmt::format("Not read: {}.\n", reason);
  const JsonText all = JsonText::object(
      {{"version", 1}, {"communicators", JsonText::list(objects)}, {"unread", JsonText::list_of(unread)}});
  print_output(as_json ? all.text() + "\n" : text);
  return 0;
}

}  // namespace
}  // namespace observe

Subcommand diagnose_command() {
  const auto o = std::make_shared<observe::DiagnoseOptions>();
  return {"diagnose",
          "Read the dumps of a failed job's ranks, and name the culprit",
          "sennit diagnose /tmp/sennit-$UID",
          {{"DIR", "", "The folder of the dumps, with any folders in it", [o](Flag f) { o->folder = f.text; }},
           {"--json", nullptr, "Print one JSON object", [o](Flag) { o->json = true; }}},
          [o](const std::vector<std::string>&) { return observe::diagnose(o->folder, o->json); }};
}

}  // namespace sennit::command
