// The part of Muster that makes all members keep the new communicator, or none, even if the leader is lost meanwhile.
#include "base/wait.h"
#include "control/vigilance.h"
#include "runtime/net/network.h"
#include "runtime/shrink/muster.h"

namespace sennit {

void Muster::confirm(Communicator& made) {
  leads() ? decide() : await_decision(made);
  made.board.own().birth = Birth::kConfirmed;
}

// The leader decides by making the attempt's number odd, once all have built theirs.
void Muster::decide() {
  for (auto& [rank, contact] : contacts_) await(rank);
  if (uint64_t seen = attempt_; !parent_.board.own().succession.compare_exchange_strong(seen, attempt_ | 1)) {
    fail(SENNIT_ERROR_REMOTE, "the others took rank {} for lost while the communicator was shrinking.", leader_);
  }
  for (auto& [rank, contact] : contacts_) contact.line.post({net::FrameType::kStep, ""});
}

// A rank of the leader's machine that loses it looks at the number, and spoils it if nothing is decided.
void Muster::await_decision(Communicator& made) {
  check();
  try {
    contacts_.at(leader_).line.post({net::FrameType::kStep, ""});
    await(leader_);
  } catch (const Error& error) {
    if (was_dismissed_ || error.status() == SENNIT_ERROR_ABORTED) throw;
    if (parent_.board.is_remote(leader_)) {
      if (!has_anyone_confirmed(made)) throw;
      return;
    }
    uint64_t seen = attempt_;
    if (parent_.board.entry(leader_).succession.compare_exchange_strong(seen, 0) || seen != (attempt_ | 1)) throw;
  }
}

// Each other member either has the decision, or comes to doubt too, or gives the communicator up. One that is silent,
// the leader included, may have it and act on it later, and then this rank can only stand aside.
bool Muster::has_anyone_confirmed(Communicator& made) {
  constexpr double kSecondsOfDoubt = 5;
  made.board.own().birth = Birth::kInDoubt;
  std::vector<int> others;
  for (int rank = 0; rank < made.size; ++rank) {
    if (made.board.is_remote(rank)) others.push_back(rank);
  }
  // Twice, since a member may pass the decision on and die between two looks.
  int looks_without_hope = 0;
  for (const double deadline = now_seconds() + kSecondsOfDoubt; now_seconds() < deadline; pause_for(2e-3)) {
    attendance_.check();
    for (size_t first = 0; first < others.size(); first += net::Network::kMostProbes) {
      made.network->probe(std::span(others).subspan(first));
    }
    bool is_open = false;
    for (const Standing& standing : made.board.standings()) {
      if (standing.birth == Birth::kConfirmed) return true;
      const bool is_there = standing.condition < Condition::kAbsent;
      is_open |= is_there && (standing.birth == Birth::kUndecided || standing.is_silent());
    }
    looks_without_hope = is_open ? 0 : looks_without_hope + 1;
    if (looks_without_hope == 2) return false;
  }
  throw LeftOut(
      fmt::format("{} fell silent in the last step of shrinking, so others may have gone on. Free the "
                  "communicator, and exit or join anew.",
                  parent_.board.describe(leader_)));
}

}  // namespace sennit
