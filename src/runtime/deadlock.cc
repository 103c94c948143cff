#include "runtime/deadlock.h"

#include <dirent.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <set>

#include "runtime/insight/call_text.h"
#include "runtime/net/network.h"
#include "runtime/sentry.h"

namespace sennit {
namespace {

// A stream's thread runs the program's calls and callbacks, and so counts as the program's.
bool has_one_thread() {
  const std::unique_ptr<DIR, int (*)(DIR*)> tasks(opendir("/proc/self/task"), closedir);
  int threads = 0;
  for (const dirent* task = nullptr; tasks != nullptr && threads < 2 && (task = readdir(tasks.get())) != nullptr;) {
    if (task->d_name[0] == '.') continue;
    std::string name;
    std::getline(std::ifstream(fmt::format("/proc/self/task/{}/comm", &task->d_name[0])), name);
    const bool is_helper = name.starts_with("sennit-") && name != "sennit-stream" && name != "sennit-setup";
    threads += !is_helper || std::to_string(getpid()) == task->d_name ? 1 : 0;
  }
  return threads == 1;
}

// Whether a peer's stall in `comm` cannot end before this rank makes a call there.
bool needs_a_call(const Communicator& comm, const Stall& stall) {
  const CallShape shape = shape_of(stall.what.call);
  const bool is_awaited = std::ranges::count(stall.awaited(), comm.rank) != 0;
  if (comm.board.own().latest_call < stall.what.sequence) return needs_all_ranks(shape) || is_awaited;
  return is_awaited && (shape.on_gpu || is_point_to_point(shape.collective));
}

std::vector<int> ranks_where(int size, const std::function<bool(int)>& holds) {
  std::vector<int> ranks;
  for (int rank = 0; rank < size; ++rank) {
    if (holds(rank)) ranks.push_back(rank);
  }
  return ranks;
}

}  // namespace

Blame Deadlock::explain() const {
  const Communicator& comm = call.comm;
  if (comm.network != nullptr) comm.network->take_roll(call.sequence);
  const auto is_there = [&](int rank) {
    return rank == peer ||
           (rank != comm.rank && comm.board.standing(rank).elsewhere.communicator == other->identity.name.high);
  };
  const std::vector<int> there = ranks_where(comm.size, is_there);
  const std::vector<int> here =
      ranks_where(comm.size, [&](int rank) { return !std::ranges::binary_search(there, rank); });
  const DescribeRank describe = describer_of(comm);
  return {
      std::pair(here.size(), there[0]) < std::pair(there.size(), here[0]) ? here : there,
      fmt::format("deadlock: {} holds up {}, and {}{} holds up {}. The two communicators are used in opposite orders: "
                  "use them in one order on every rank, or put both calls in a group.",
                  call.title(), describe_ranks(here, describe), title_of(peers_call),
                  other->options.name.empty() ? " on another communicator" : other->on_name(),
                  describe_ranks(there, describe))};
}

Error Deadlock::declare(sennit_status status) const {
  const Blame blame = explain();
  std::set<std::string> processes;
  for (const int culprit : blame.culprits) processes.insert(call.comm.board.whereabouts(culprit));
  const auto is_culprit = [&](int rank) {
    return !other->shares_process && processes.contains(other->board.whereabouts(rank));
  };
  call.comm.board.publish_failure({status, blame.text, blame.culprits});
  other->board.publish_failure({status, blame.text, ranks_where(other->size, is_culprit)});
  return {status, blame.text, blame.culprits};
}

bool have_one_user(const Communicator& comm, const Communicator& other) {
  if (comm.identity.name == other.identity.name) return false;
  return !comm.shares_process || comm.options.maker == other.options.maker;
}

bool blocks_the_process(const Communicator& comm, const Stall& stall) {
  return !shape_of(stall.what.call).on_gpu && comm.options.idle == nullptr && has_one_thread();
}

std::optional<Deadlock> find_deadlock(const Wait& call, const std::vector<int>& awaited) {
  constexpr uint32_t kSettledMilliseconds = 500;
  const Communicator& comm = call.comm;
  for (const int peer : awaited) {
    const Standing standing = comm.board.standing(peer);
    const Elsewhere& theirs = standing.elsewhere;
    if (standing.condition != Condition::kRunning || theirs.stall.milliseconds < kSettledMilliseconds) continue;
    std::shared_ptr<Communicator> found;
    comm.sentry->visit([&](Communicator& other) {
      if (other.identity.name.high != theirs.communicator || !have_one_user(comm, other)) return;
      if (!other.board.own().stall.load() && needs_a_call(other, theirs.stall)) found = other.share();
    });
    if (found == nullptr) continue;
    const bool is_certain = theirs.blocks_the_process != 0 && standing.latest.sequence < call.sequence &&
                            found->board.own().latest_call < theirs.stall.what.sequence &&
                            blocks_the_process(comm, call.as_stall(0));
    return Deadlock{call, peer, theirs.stall.what, found, is_certain};
  }
  return std::nullopt;
}

}  // namespace sennit
