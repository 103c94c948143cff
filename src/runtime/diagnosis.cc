#include "runtime/diagnosis.h"

#include <algorithm>
#include <cerrno>
#include <thread>

#include "base/log.h"
#include "base/wait.h"
#include "runtime/deadlock.h"
#include "runtime/insight/call_text.h"
#include "runtime/mismatch.h"
#include "runtime/net/network.h"
#include "runtime/recorder.h"

namespace sennit {
namespace {

std::string describe_death(const Board& board, int rank) {
  return board.describe(rank) + " died or exited. See its output for the cause, and restart the job.";
}

Error describe_absence(const Wait& call, int peer) {
  const Board& board = call.comm.board;
  if (!board.entry(peer).left) return {SENNIT_ERROR_REMOTE, call.title() + ": " + describe_death(board, peer), {peer}};
  const RecordedCall own = call.as_stall(0).what.call;
  return {
      SENNIT_ERROR_REMOTE,
      fmt::format("{}: {}, {}, destroyed the communicator while rank {} still needed it for {}. Every rank must make "
                  "the same calls before it leaves.",
                  call.title(), board.describe(peer), describe_progress(board.standing(peer), call.sequence == 0),
                  call.comm.rank, is_point_to_point(call.shape.collective) ? "that" : describe_call(own)),
      {peer}};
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
               fmt::format("{}: the link from {} to {} broke: {}. Check the network between the two.", call.title(),
                           comm.board.describe(comm.rank), comm.board.describe(peer), trouble),
               {std::min(comm.rank, peer), std::max(comm.rank, peer)});
}

// A death is the cause, even where its neighbours have left since.
std::optional<Error> find_absence(const Wait& call) {
  const Board& board = call.comm.board;
  std::optional<int> absent;
  for (int rank = 0; rank < call.comm.size; ++rank) {
    const Board::Entry& entry = board.entry(rank);
    // Nobody knows the last call of a rank that died on another machine.
    const bool is_missed =
        board.is_gone(rank) && (entry.left || !board.is_remote(rank)) && entry.latest_call < call.sequence;
    if (is_missed && (!absent || !entry.left)) absent = rank;
  }
  return absent ? std::optional(describe_absence(call, *absent)) : std::nullopt;
}

// The latest that this rank has finished, and could not have without all the others.
NumberedCall latest_made_by_all(const Wait& call) {
  for (const NumberedCall& earlier : call.comm.board.own_calls()) {
    const CallShape shape = shape_of(earlier.call);
    if (earlier.sequence < call.sequence && shape.on_gpu == call.shape.on_gpu && needs_all_ranks(shape)) return earlier;
  }
  return {};
}

Error describe_timeout(const Wait& call) {
  Blame blame = explain_delay(call);
  if (auto deadlock = find_deadlock(call, blame.culprits)) return deadlock->declare(SENNIT_ERROR_TIMEOUT);
  return {SENNIT_ERROR_TIMEOUT,
          fmt::format("{}. It timed out after {} s: find out what holds it up, or raise SENNIT_TIMEOUT.", blame.text,
                      call.comm.options.timeout_seconds),
          std::move(blame.culprits)};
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

Stall Wait::as_stall(double seconds) const {
  const RecordedCall call = comm.board.recorded(comm.rank, sequence).value_or(RecordedCall{shape.kind(), shape.bytes});
  Stall stall{{sequence, call}, static_cast<uint32_t>(std::min(seconds * 1e3, 4e9))};
  for (int rank = 0; rank < comm.size; ++rank) {
    if (awaited[rank]) stall.await(rank);
  }
  return stall;
}

std::string Wait::title() const {
  const std::string text = title_of({sequence, {shape.kind(), shape.bytes}}) + comm.on_name();
  return is_point_to_point(shape.collective) ? fmt::format("rank {}'s {}", comm.rank, text) : text;
}

DescribeRank describer_of(const Communicator& comm) {
  return [&comm](int rank) { return comm.board.describe(rank); };
}

Blame explain_delay(const Wait& call) {
  const Communicator& comm = call.comm;
  if (comm.network != nullptr) comm.network->take_roll(call.sequence);
  std::vector<Standing> standings = comm.board.standings();
  // A silent machine cannot tell how far its ranks came.
  const NumberedCall made_by_all = latest_made_by_all(call);
  for (Standing& standing : standings) {
    if (standing.latest.sequence < made_by_all.sequence) standing.latest = made_by_all;
  }
  Blame blame = blame_stall(standings, comm.rank, call.as_stall(0), describer_of(comm));
  blame.text = fmt::format("{} is waiting for {}", call.title(), blame.text);
  return blame;
}

void warn_if_due(const Wait& call, double seconds_stalled, double& warned_after) {
  if (seconds_stalled < std::max(2 * warned_after, std::min(60.0, call.comm.options.timeout_seconds / 2))) return;
  warned_after = seconds_stalled;
  if (logs(LogLevel::kWarn)) log(LogLevel::kWarn, "after {:.3g} s, {}.", seconds_stalled, explain_delay(call).text);
}

std::optional<Error> find_obstacle(const Wait& call, double seconds_stalled) {
  constexpr double kSecondsBeforeSeekingDeadlocks = 1;
  Communicator& comm = call.comm;
  const Stall stall = call.as_stall(seconds_stalled);
  comm.board.note_stall(stall);
  for (int peer = 0; peer < comm.size; ++peer) {
    if (!call.awaited[peer]) continue;
    if (auto mismatch = find_mismatch(comm, peer)) return mismatch;
    const bool is_remote = comm.board.is_remote(peer);
    if (auto broken = is_remote ? find_network_obstacle(call, peer, seconds_stalled) : std::nullopt) return broken;
    if (comm.board.is_gone(peer) && !(is_remote && comm.network->expects_data_from(peer))) {
      if (auto mismatch = find_mismatch(comm, peer)) return mismatch;
      return find_absence(call).value_or(describe_absence(call, peer));
    }
  }
  // A collective that a rank never entered cannot finish everywhere, however long the living peers take.
  if (auto absence = find_absence(call)) return absence;
  if (seconds_stalled >= comm.options.timeout_seconds) return describe_timeout(call);
  if (seconds_stalled < kSecondsBeforeSeekingDeadlocks) return std::nullopt;
  const std::optional<Deadlock> deadlock = find_deadlock(call, {stall.awaited().begin(), stall.awaited().end()});
  if (deadlock && deadlock->is_certain) return deadlock->declare(SENNIT_ERROR_MISMATCH);
  if (deadlock && !comm.has_warned_of_deadlock.exchange(true)) {
    log(LogLevel::kWarn, "unless another thread steps in, this is a {}", deadlock->explain().text);
  }
  return std::nullopt;
}

std::optional<Error> find_death(const Communicator& comm) {
  for (int rank = 0; rank < comm.size; ++rank) {
    if (comm.board.is_gone(rank) && !comm.board.entry(rank).left)
      return Error(SENNIT_ERROR_REMOTE, describe_death(comm.board, rank), {rank});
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
      return {SENNIT_ERROR_SYSTEM, call.title() + ": " + describe_system_error("reserve shared memory", error_number)};
    case host::Fault::kUnreadable:
      if (error_number == ESRCH || comm.board.is_gone(fault.peer)) return describe_absence(call, fault.peer);
      return {SENNIT_ERROR_SYSTEM,
              fmt::format("{}: {} Check that buffer, or set SENNIT_PROCESS_VM=0.", call.title(),
                          describe_system_error("read the input of " + comm.board.describe(fault.peer), error_number))};
    case host::Fault::kSignature:
      break;
  }
  if (comm.board.is_remote(fault.peer)) comm.network->inquire(fault.peer, 1);
  if (auto mismatch = find_mismatch(comm, fault.peer)) return *mismatch;
  const std::vector<int> both{std::min(comm.rank, fault.peer), std::max(comm.rank, fault.peer)};
  // Signatures that differ only in the length lie close together.
  constexpr int64_t kLargestBuffer = int64_t{1} << 48;
  if (std::abs(fault.detail) < kLargestBuffer) {
    return {
        SENNIT_ERROR_MISMATCH,
        fmt::format("{}: {} sent {} bytes where rank {} expected {}. Both sides must give the same size.", call.title(),
                    comm.board.describe(fault.peer), fault.block_bytes + fault.detail, comm.rank, fault.block_bytes),
        both};
  }
  return {SENNIT_ERROR_MISMATCH,
          fmt::format("{}: {} sent rank {} the data of another call. Every rank must make the same calls in the same "
                      "order.",
                      call.title(), comm.board.describe(fault.peer), comm.rank),
          both};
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
  Error failure = board.failure();
  save_record(comm, failure);
  return failure;
}

}  // namespace sennit
