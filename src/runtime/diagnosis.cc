#include "runtime/diagnosis.h"

#include <algorithm>
#include <cerrno>
#include <map>
#include <thread>

#include "base/wait.h"
#include "runtime/net/network.h"

namespace sennit {
namespace {

// "all_reduce of 1024 x float32 with sum"
std::string describe(const CallShape& shape) {
  if (shape.purpose != Purpose::kCaller) return name_of(shape.purpose);
  std::string text = name_of(shape.collective);
  if (shape.uneven) {
    text += shape.bytes != 0 ? fmt::format("_v with counts that hash to {:x}", shape.bytes & 0xffffff) : "_v";
    if (reduces(shape.collective)) text += fmt::format(", of {}", name_of(shape.type));
  } else if (reduces(shape.collective)) {
    text += fmt::format(" of {} x {}", shape.bytes / size_of(shape.type), name_of(shape.type));
  } else if (shape.collective != Collective::kBarrier) {
    text += fmt::format(" of {} bytes", shape.bytes);
  }
  if (reduces(shape.collective)) text += fmt::format(" with {}", name_of(shape.op));
  if (has_root(shape.collective)) text += fmt::format(", root {}", shape.root);
  return shape.on_gpu ? text + ", on a CUDA stream" : text;
}

std::string title(const Wait& call) {
  const Communicator& comm = call.comm;
  if (is_point_to_point(call.shape.collective)) {
    return fmt::format("rank {}'s {}{}", comm.rank, name_of(call.shape.collective), comm.on_name());
  }
  const char* name =
      call.shape.purpose == Purpose::kCaller ? name_of(call.shape.collective) : name_of(call.shape.purpose);
  return fmt::format("{}{} #{}{}", name, call.shape.uneven ? "_v" : "", call.sequence, comm.on_name());
}

Error describe_mismatch(const Communicator& comm, uint64_t sequence) {
  std::map<RecordedCall, std::vector<int>> callers;
  for (int rank = 0; rank < comm.size; ++rank) {
    if (const auto call = comm.board.recorded(rank, sequence)) callers[*call].push_back(rank);
  }
  std::vector<std::pair<RecordedCall, std::vector<int>>> camps(callers.begin(), callers.end());
  std::sort(camps.begin(), camps.end(), [](const auto& a, const auto& b) {
    return std::pair(a.second.size(), a.second[0]) < std::pair(b.second.size(), b.second[0]);
  });
  std::string text = fmt::format("call #{}{}:", sequence, comm.on_name());
  for (const auto& [call, ranks] : camps) {
    text += fmt::format(" {} called {};", ranks.size() == 1 ? comm.board.describe(ranks[0]) : name_ranks(ranks),
                        describe(CallShape::from_kind(call.kind, call.bytes)));
  }
  text.back() = '.';
  return {
      SENNIT_ERROR_MISMATCH,
      text + " Every rank must make the same calls in the same order, with the same count, type, operation and root."};
}

// The oldest remembered call on which the peer differs from this rank.
std::optional<Error> find_mismatch(const Communicator& comm, int peer) {
  const uint64_t latest = comm.board.own().latest_call.load();
  for (uint64_t sequence = latest - std::min(latest, Board::kHistory) + 1; sequence <= latest; ++sequence) {
    const auto mine = comm.board.recorded(comm.rank, sequence), theirs = comm.board.recorded(peer, sequence);
    if (!mine || !theirs || mine == theirs) continue;
    // Ranks that are about to make the call show which side is the minority.
    const auto have_all_called = [&] {
      if (comm.network != nullptr) comm.network->survey(sequence);
      for (int rank = 0; rank < comm.size; ++rank) {
        if (comm.board.entry(rank).latest_call < sequence && !comm.board.is_gone(rank)) return false;
      }
      return true;
    };
    for (const double deadline = now_seconds() + 0.1; !have_all_called() && now_seconds() < deadline;) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    return describe_mismatch(comm, sequence);
  }
  return std::nullopt;
}

std::string describe_death(const Board& board, int rank) {
  return board.describe(rank) + " died or exited. See its output for the cause, and restart the job.";
}

Error describe_absence(const Wait& call, int peer) {
  const Board& board = call.comm.board;
  if (board.entry(peer).left) {
    return {
        SENNIT_ERROR_REMOTE,
        fmt::format("{}: {} destroyed the communicator while rank {} still needed it. Every rank must make the same "
                    "calls before it leaves.",
                    title(call), board.describe(peer), call.comm.rank)};
  }
  return {SENNIT_ERROR_REMOTE, title(call) + ": " + describe_death(board, peer)};
}

// What a peer on another machine has done shows only once it is asked.
std::optional<Error> find_network_obstacle(const Wait& call, int peer, double seconds_stalled) {
  constexpr double kSecondsBeforeAsking = 0.1, kSecondsForAnAnswer = 1;
  const Communicator& comm = call.comm;
  if (comm.board.is_gone(peer)) return std::nullopt;
  const std::string trouble = comm.network->trouble_with(peer);
  if (seconds_stalled >= kSecondsBeforeAsking || !trouble.empty()) {
    comm.network->inquire(peer, trouble.empty() ? 0 : kSecondsForAnAnswer);
  }
  if (trouble.empty() || comm.board.is_gone(peer)) return std::nullopt;
  return Error(SENNIT_ERROR_REMOTE,
               fmt::format("{}: the link from {} to {} broke: {}. Check the network between the two.", title(call),
                           comm.board.describe(comm.rank), comm.board.describe(peer), trouble));
}

}  // namespace

Wait Wait::of(const Call& call) {
  Wait wait{*call.comm, call.shape, call.sequence, {}};
  for (const BoundLane& lane : call.plan->lanes) {
    if (lane.cursor.awaited != nullptr) wait.awaited.set(lane.cursor.awaited->peer().rank);
    if (lane.cursor.awaited_far != nullptr) wait.awaited.set(lane.cursor.awaited_far->rank);
  }
  return wait;
}

std::string describe_delay(const Wait& call) {
  const Communicator& comm = call.comm;
  // Blame those furthest behind, not the neighbours that wait for them.
  std::vector<int> late, awaited;
  uint64_t furthest_behind = call.sequence;
  const std::vector<int> silent = comm.network != nullptr ? comm.network->survey(call.sequence) : std::vector<int>();
  for (int rank = 0; rank < comm.size; ++rank) {
    if (call.awaited[rank]) awaited.push_back(rank);
    const uint64_t latest = comm.board.entry(rank).latest_call.load();
    if (latest < furthest_behind) late.clear();
    furthest_behind = std::min(furthest_behind, latest);
    if (latest == furthest_behind && latest < call.sequence) late.push_back(rank);
  }
  const auto name = [&](const std::vector<int>& ranks) {
    return ranks.size() == 1 ? comm.board.describe(ranks[0]) : name_ranks(ranks);
  };
  if (!silent.empty())
    return fmt::format("{} is waiting for {}, and has no word from {}", title(call), name(awaited), name(silent));
  if (late.empty()) return fmt::format("{} is waiting for {}", title(call), name(awaited));
  return fmt::format("{} is waiting for {}, whose latest call is #{}", title(call), name(late), furthest_behind);
}

std::optional<Error> find_obstacle(const Wait& call, double seconds_stalled) {
  const Communicator& comm = call.comm;
  for (int peer = 0; peer < comm.size; ++peer) {
    if (!call.awaited[peer]) continue;
    if (auto mismatch = find_mismatch(comm, peer)) return mismatch;
    const bool is_remote = comm.board.is_remote(peer);
    if (auto broken = is_remote ? find_network_obstacle(call, peer, seconds_stalled) : std::nullopt) return broken;
    if (comm.board.is_gone(peer) && !(is_remote && comm.network->expects_data_from(peer))) {
      return find_mismatch(comm, peer).value_or(describe_absence(call, peer));
    }
  }
  // A collective that a rank never entered cannot finish everywhere, however long the living peers take. Nobody knows
  // the last call of a rank that died on another machine.
  for (int rank = 0; rank < comm.size; ++rank) {
    const Board::Entry& entry = comm.board.entry(rank);
    if (comm.board.is_gone(rank) && (entry.left || !comm.board.is_remote(rank)) && entry.latest_call < call.sequence) {
      return describe_absence(call, rank);
    }
  }
  if (seconds_stalled < comm.options.timeout_seconds) return std::nullopt;
  return Error(SENNIT_ERROR_TIMEOUT,
               fmt::format("{}, and timed out after {} s. Find out what holds it up, or raise SENNIT_TIMEOUT.",
                           describe_delay(call), comm.options.timeout_seconds));
}

std::optional<Error> find_death(const Communicator& comm) {
  for (int rank = 0; rank < comm.size; ++rank) {
    if (comm.board.is_gone(rank) && !comm.board.entry(rank).left)
      return Error(SENNIT_ERROR_REMOTE, describe_death(comm.board, rank));
  }
  return std::nullopt;
}

Error explain(const Wait& call, const host::Fault& fault) {
  const Communicator& comm = call.comm;
  const auto error_number = static_cast<int>(fault.detail);
  switch (fault.kind) {
    case host::Fault::kInterrupted:
      return comm.board.failure();
    case host::Fault::kNoMemory:
      return {SENNIT_ERROR_SYSTEM, title(call) + ": " + describe_system_error("reserve shared memory", error_number)};
    case host::Fault::kUnreadable:
      if (error_number == ESRCH || comm.board.is_gone(fault.peer)) return describe_absence(call, fault.peer);
      return {SENNIT_ERROR_SYSTEM,
              fmt::format("{}: {} Check that buffer, or set SENNIT_PROCESS_VM=0.", title(call),
                          describe_system_error("read the input of " + comm.board.describe(fault.peer), error_number))};
    case host::Fault::kSignature:
      break;
  }
  if (comm.board.is_remote(fault.peer)) comm.network->inquire(fault.peer, 1);
  if (auto mismatch = find_mismatch(comm, fault.peer)) return *mismatch;
  // Signatures that differ only in the length lie close together.
  constexpr int64_t kLargestBuffer = int64_t{1} << 48;
  if (std::abs(fault.detail) < kLargestBuffer) {
    return {
        SENNIT_ERROR_MISMATCH,
        fmt::format("{}: {} sent {} bytes where rank {} expected {}. Both sides must give the same size.", title(call),
                    comm.board.describe(fault.peer), fault.block_bytes + fault.detail, comm.rank, fault.block_bytes)};
  }
  return {SENNIT_ERROR_MISMATCH,
          fmt::format("{}: {} sent rank {} the data of another call. Every rank must make the same calls in the same "
                      "order.",
                      title(call), comm.board.describe(fault.peer), comm.rank)};
}

Error fail_communicator(Communicator& comm, const Error& error) {
  Board& board = comm.board;
  board.publish_failure(error);
  if (comm.network != nullptr) comm.network->halt();
  // Bounded, since a borrower may be stopped.
  const double deadline = now_seconds() + 0.5;
  for (int rank = 0; rank < comm.size; ++rank) {
    while (rank != comm.rank && board.entry(rank).borrowing != 0 && !board.is_gone(rank) && now_seconds() < deadline) {
      std::this_thread::yield();
    }
  }
  return board.failure();
}

}  // namespace sennit
