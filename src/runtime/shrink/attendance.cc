#include "runtime/shrink/attendance.h"

#include <algorithm>
#include <cmath>

#include "base/wait.h"
#include "runtime/diagnosis.h"
#include "runtime/net/network.h"

namespace sennit {
namespace {

constexpr double kSecondsOfSilence = 2, kSecondsBetweenInquiries = 0.25;

}  // namespace

Attendance::Attendance(Communicator& parent_comm, std::span<const int> excluded, double timeout)
    : parent(parent_comm),
      timeout_seconds(timeout),
      interruptions_(parent.interruptions()),
      fates_(parent.size, kExpected),
      silent_since_(parent.size, INFINITY),
      inquire_at_(now_seconds() + kSecondsBetweenInquiries / 4) {
  for (const int rank : excluded) fates_[rank] = kExcluded;
  if (parent.board.own().successor == Successor::kOfFailed) {
    fail(SENNIT_ERROR_INVALID_USAGE, "the failed communicator has been shrunk already. Shrink the new one.");
  }
  if (is_excluded(parent.rank)) {
    throw LeftOut(fmt::format("rank {} is excluded. Free the communicator, and exit or join anew.", parent.rank));
  }
}

void Attendance::check() {
  if (parent.is_aborted || parent.interruptions() != interruptions_) {
    fail(SENNIT_ERROR_ABORTED, "the communicator was interrupted while it was shrinking. Free it, or shrink it again.");
  }
  if (const auto death = parent.board.failed() ? std::nullopt : find_death(parent)) {
    if (!is_excluded(death->culprits()[0])) parent.board.publish_failure(*death);
  }
}

void Attendance::require_no_successor() const {
  for (int rank = 0; rank < parent.size; ++rank) {
    const Board::Entry& entry = parent.board.entry(rank);
    const bool has_moved_on = entry.left && entry.successor > parent.board.own().successor;
    if (entry.successor != Successor::kOfFailed && !has_moved_on) continue;
    throw LeftOut(
        fmt::format("{} has gone on without rank {}, which was excluded, silent or late. Free the communicator, "
                    "and exit or join anew.",
                    parent.board.describe(rank), parent.rank));
  }
}

bool Attendance::is_lost(int rank) {
  if (rank == parent.rank || fates_[rank] >= kGone) return rank != parent.rank;
  const Standing standing = parent.board.standing(rank);
  if (standing.condition == Condition::kLeft) fates_[rank] = kGone;
  if (standing.condition == Condition::kDead && fates_[rank] == kExpected) {
    // A line that the far side gave up during a partition ends as one does at a death.
    fates_[rank] = parent.board.is_remote(rank) && parent.network->answers(rank) ? kSilent : kGone;
  }
  if (standing.condition == Condition::kAbsent) give_up(rank);
  if (standing.condition == Condition::kRunning || standing.condition == Condition::kWaiting)
    silent_since_[rank] = INFINITY;
  if (standing.is_silent() && fates_[rank] == kExpected) {
    silent_since_[rank] = std::min(silent_since_[rank], now_seconds());
    const bool is_blamed = parent.board.failed() && std::ranges::count(parent.board.failure().culprits(), rank) != 0;
    if (is_blamed || now_seconds() > silent_since_[rank] + kSecondsOfSilence) give_up(rank);
  }
  return fates_[rank] != kExpected;
}

void Attendance::inquire(std::vector<int> ranks) {
  std::erase_if(ranks, [&](int rank) { return !parent.board.is_remote(rank); });
  if (ranks.empty() || now_seconds() < inquire_at_) return;
  // A probe takes only the first few, so they take turns.
  std::rotate(ranks.begin(),
              ranks.begin() + static_cast<ptrdiff_t>(inquiries_++ * net::Network::kMostProbes % ranks.size()),
              ranks.end());
  parent.network->probe(ranks);
  inquire_at_ = now_seconds() + kSecondsBetweenInquiries;
}

// Silence is left out, since a rank that one survivor cannot reach may well answer another.
void Attendance::merge(std::string_view findings) {
  for (size_t rank = 0; rank < std::min(findings.size(), fates_.size()); ++rank) {
    if (findings[rank] >= kGone) fates_[rank] = std::max(fates_[rank], findings[rank]);
  }
}

bool Attendance::is_majority(const std::vector<int>& members) const {
  std::vector<int> others;
  for (int rank = 0; rank < parent.size; ++rank) {
    if (fates_[rank] < kGone && !std::ranges::binary_search(members, rank)) others.push_back(rank);
  }
  return members.size() > others.size() ||
         (!members.empty() && members.size() == others.size() && members[0] < others[0]);
}

void Attendance::close(const std::vector<int>& members) {
  std::vector<int> silent;
  for (int rank = 0; rank < parent.size; ++rank) {
    if (fates_[rank] == kSilent && !std::ranges::binary_search(members, rank)) silent.push_back(rank);
  }
  if (!silent.empty()) {
    parent.board.publish_failure({SENNIT_ERROR_REMOTE,
                                  fmt::format("the others have shrunk the communicator without {}, which did not come. "
                                              "Free it.",
                                              describe_ranks(silent, describer_of(parent))),
                                  silent});
  }
  parent.board.own().successor = parent.board.failed() ? Successor::kOfFailed : Successor::kOfHealthy;
}

}  // namespace sennit
