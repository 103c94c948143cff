#include "runtime/mismatch.h"

#include <algorithm>

#include "base/wait.h"
#include "control/vigilance.h"
#include "runtime/diagnosis.h"
#include "runtime/insight/call_text.h"
#include "runtime/net/network.h"

namespace sennit {
namespace {

bool differs(const Communicator& comm, int peer, uint64_t sequence) {
  const auto mine = comm.board.recorded(comm.rank, sequence), theirs = comm.board.recorded(peer, sequence);
  return mine && theirs && mine != theirs;
}

// 0 if there is none.
uint64_t first_difference(const Communicator& comm, int peer) {
  const uint64_t latest = comm.board.own().latest_call.load();
  for (uint64_t sequence = latest - std::min(latest, Board::kHistory) + 1; sequence <= latest; ++sequence) {
    if (differs(comm, peer, sequence)) return sequence;
  }
  return 0;
}

Camps camps_in(const Communicator& comm, uint64_t sequence) {
  Camps camps;
  for (int rank = 0; rank < comm.size; ++rank) {
    if (const auto call = comm.board.recorded(rank, sequence)) camps[*call].push_back(rank);
  }
  return camps;
}

// Waits for all ranks for a moment, and for a majority somewhat longer.
void await_callers(const Communicator& comm, uint64_t sequence) {
  constexpr double kSecondsForAll = 0.1, kSecondsForAMajority = 1;
  for (const double start = now_seconds(); !comm.board.failed(); pause_for(1e-3)) {
    if (comm.network != nullptr) comm.network->survey(sequence);
    int missing = 0, largest = 0;
    for (int rank = 0; rank < comm.size; ++rank) {
      missing += comm.board.entry(rank).latest_call < sequence && !comm.board.is_gone(rank) ? 1 : 0;
    }
    for (const auto& [call, ranks] : camps_in(comm, sequence))
      largest = std::max(largest, static_cast<int>(ranks.size()));
    if (missing == 0 || now_seconds() > start + (2 * largest > comm.size ? kSecondsForAll : kSecondsForAMajority))
      return;
  }
}

Error describe_mismatch(const Communicator& comm, uint64_t sequence) {
  Blame blame = blame_mismatch(camps_in(comm, sequence), describer_of(comm));
  return {
      SENNIT_ERROR_MISMATCH,
      fmt::format("call #{}{}: {} Every rank must make the same calls in the same order, skipping none, with the same "
                  "count, type, operation, root and tag.",
                  sequence, comm.on_name(), blame.text),
      std::move(blame.culprits)};
}

}  // namespace

bool differs_from(const Communicator& comm, int peer) { return first_difference(comm, peer) != 0; }

std::optional<Error> find_mismatch(const Communicator& comm, int peer) {
  const uint64_t sequence = first_difference(comm, peer);
  if (sequence == 0) return std::nullopt;
  await_callers(comm, sequence);
  return describe_mismatch(comm, sequence);
}

std::optional<Error> find_mismatch_in_latest_call(const Communicator& comm) {
  const uint64_t latest = comm.board.own().latest_call.load();
  for (int peer = 0; peer < comm.size; ++peer) {
    if (differs(comm, peer, latest)) return find_mismatch(comm, peer);
  }
  return std::nullopt;
}

std::optional<Error> find_unmatched_leaver(const Communicator& comm) {
  const Board& board = comm.board;
  const bool has_left = board.own().left;
  const uint64_t own = board.own().latest_call;
  for (int peer = 0; peer < comm.size; ++peer) {
    if (!board.entry(peer).left) continue;
    const uint64_t theirs = board.entry(peer).latest_call;
    if (has_left && differs(comm, peer, std::min(own, theirs)))
      return describe_mismatch(comm, first_difference(comm, peer));
    if (theirs == own || (theirs > own && !has_left)) continue;
    const int behind = theirs < own ? peer : comm.rank, ahead = theirs < own ? comm.rank : peer;
    const uint64_t missed = std::min(own, theirs) + 1;
    const std::optional<RecordedCall> call = board.recorded(ahead, missed);
    return Error(
        SENNIT_ERROR_MISMATCH,
        fmt::format("call #{}{}: {}, {}, destroyed the communicator instead; {} called {}. Every rank must make "
                    "the same calls before it leaves.",
                    missed, comm.on_name(), board.describe(behind), describe_progress(board.standing(behind), false),
                    call ? describe_ranks(camps_in(comm, missed)[*call], describer_of(comm)) : board.describe(ahead),
                    call ? describe_call(*call) : "it"),
        {behind});
  }
  return std::nullopt;
}

}  // namespace sennit
