#include "runtime/shrink/muster.h"

#include <algorithm>
#include <cmath>

#include "base/log.h"
#include "base/wait.h"
#include "control/vigilance.h"
#include "runtime/diagnosis.h"
#include "runtime/shrink/porch.h"

namespace sennit {
namespace {

using net::FrameType;

constexpr size_t kLongestMusterFrame = size_t{64} << 20;
constexpr double kBetweenRollCalls = 5e-3, kSecondsForALastFrame = 0.5;

// The sender's findings follow.
struct Presence {
  Token secret;
  int64_t rank;
};

// The members follow.
struct Roll {
  uint64_t attempt;
  uint64_t is_majority;
};

}  // namespace

void Muster::call_the_roll() {
  for (;;) {
    for (leader_ = 0; attendance_.is_lost(leader_);) ++leader_;
    if (leads()) return lead();
    if (follow()) return;
  }
}

void Muster::lead() {
  Porch porch(parent_);
  std::vector<net::Line> strangers;
  const double start = now_seconds();
  for (double warn_at = start + std::min(60.0, attendance_.timeout_seconds / 2);;) {
    for (Descriptor& caller : porch.take_callers()) strangers.emplace_back(std::move(caller), kLongestMusterFrame);
    admit(strangers);
    std::erase_if(contacts_, [](auto& entry) { return entry.second.line.has_input(); });  // it has hung up
    std::vector<int> missing;
    for (int rank = 0; rank < parent_.size; ++rank) {
      if (rank != parent_.rank && !contacts_.contains(rank) && !attendance_.is_lost(rank)) missing.push_back(rank);
    }
    attendance_.check();
    attendance_.require_no_successor();
    if (missing.empty() || now_seconds() > start + attendance_.timeout_seconds) {
      for (const int rank : missing) attendance_.give_up(rank);
      break;
    }
    if (now_seconds() > warn_at) {
      warn_at = INFINITY;
      log(LogLevel::kWarn, "still waiting for {} to call sennit_comm_shrink.",
          describe_ranks(missing, describer_of(parent_)));
    }
    attendance_.inquire(missing);
    std::vector<pollfd> watched{porch.watch()};
    for (const net::Line& line : strangers) watched.push_back(line.watch());
    pause(watched);
  }
  std::vector<int> present;
  for (int rank = 0; rank < parent_.size; ++rank) {
    if ((rank == parent_.rank || contacts_.contains(rank)) && !attendance_.is_excluded(rank)) present.push_back(rank);
  }
  const Roll roll{(Token::random().low | 2) & ~uint64_t{1}, attendance_.is_majority(present)};
  parent_.board.own().succession = roll.attempt;
  std::string verdict = net::bytes_of(roll);
  for (const int rank : present) verdict += net::bytes_of(rank);
  if (attendance_.is_excluded(parent_.rank))
    throw LeftOut("another rank has excluded this one. Give all the same list.");
  for (auto& [rank, contact] : contacts_) contact.line.post({FrameType::kStep, verdict});
  std::erase_if(contacts_, [&](auto& entry) { return attendance_.is_excluded(entry.first); });
  take_verdict(verdict);
}

void Muster::admit(std::vector<net::Line>& strangers) {
  for (net::Line& line : strangers) {
    const std::optional<net::Frame> frame = line.try_receive();
    if (!frame) continue;
    std::string_view body = frame->body;
    const std::optional<Presence> presence = net::take<Presence>(body);
    net::Line taken = std::exchange(line, {});
    if (!presence || presence->secret != parent_.identity.secret || presence->rank < 0 ||
        presence->rank >= parent_.size)
      continue;
    attendance_.merge(body);
    contacts_[static_cast<int>(presence->rank)] = {std::move(taken)};
  }
  std::erase_if(strangers, [](const net::Line& line) { return !line || !line.ending().empty(); });
}

// False once the leader is lost. Unless it has shown itself, that also happens at the timeout.
bool Muster::follow() {
  const double start = now_seconds();
  net::Line line;
  for (double rest = 100e-6; !attendance_.is_lost(leader_); rest = std::min(2 * rest, kBetweenRollCalls)) {
    attendance_.check();
    attendance_.require_no_successor();
    if (!line || !line.ending().empty()) {
      line = {Porch::call_on(parent_, leader_), kLongestMusterFrame};
      const Presence presence{parent_.identity.secret, parent_.rank};
      if (line) line.post({FrameType::kStep, net::bytes_of(presence) + attendance_.findings()});
    }
    if (!line && now_seconds() > start + attendance_.timeout_seconds) attendance_.give_up(leader_);
    if (!line) pause_for(rest);
    const std::optional<net::Frame> frame = line ? line.receive({now_seconds() + kBetweenRollCalls}) : std::nullopt;
    if (frame && frame->type == FrameType::kStep) {
      contacts_[leader_] = {std::move(line)};
      take_verdict(frame->body);
      return true;
    }
    attendance_.inquire({leader_});
  }
  return false;
}

void Muster::take_verdict(std::string_view verdict) {
  const Roll roll = net::take<Roll>(verdict).value_or(Roll{});
  attempt_ = roll.attempt;
  while (const std::optional<int> rank = net::take<int>(verdict)) members_.push_back(*rank);
  if (!std::ranges::binary_search(members_, parent_.rank)) {
    throw LeftOut("another rank has excluded this one. Give all the same list.");
  }
  if (roll.is_majority != 0) return;
  throw LeftOut(
      fmt::format("only {} of {} came, and the rest, being silent or late, may go on as the majority. Free the "
                  "communicator, or exclude them if they will not.",
                  name_ranks(members_), parent_.size));
}

void Muster::hear_all() {
  std::vector<int> quiet;
  for (auto& [rank, contact] : contacts_) {
    // The line of one that has gone ends by itself, after its last frame, which the news may have overtaken.
    contact.lost_since = attendance_.is_lost(rank) && parent_.board.standing(rank).condition > Condition::kWaiting
                             ? std::min(contact.lost_since, now_seconds())
                             : INFINITY;
    const bool is_lost = now_seconds() > contact.lost_since + kSecondsForALastFrame;
    contact.line.flush();
    if (!contact.unread) contact.unread = contact.line.try_receive();
    if (contact.unread && contact.unread->type == FrameType::kFailure) {
      was_dismissed_ = true;
      throw net::failure_in(*contact.unread);
    }
    if (contact.unread) continue;
    if (is_lost || !contact.line.ending().empty()) {
      fail(SENNIT_ERROR_REMOTE, "{} was lost while the communicator was shrinking. See its output.",
           parent_.board.describe(rank));
    }
    quiet.push_back(rank);
  }
  attendance_.inquire(quiet);
}

void Muster::check() {
  try {
    if (failure_) throw Error(*failure_);
    attendance_.check();
    hear_all();
  } catch (const Error& error) {
    failure_ = error;
    throw;
  }
}

void Muster::pause(std::vector<pollfd> watched) {
  for (const auto& [rank, contact] : contacts_) {
    if (!contact.unread) watched.push_back(contact.line.watch());
  }
  ::poll(watched.data(), watched.size(), static_cast<int>(kBetweenRollCalls * 1e3));
}

std::string Muster::await(int rank) {
  Contact& contact = contacts_.at(rank);
  for (check(); !contact.unread; check()) pause({});
  return std::exchange(contact.unread, std::nullopt).value().body;
}

void Muster::all_gather(const void* send, void* receive, size_t bytes) {
  const std::string own(static_cast<const char*>(send), bytes);
  std::string all;
  if (leads()) {
    for (const int rank : members_) all += rank == leader_ ? own : await(rank);
    for (auto& [rank, contact] : contacts_) contact.line.post({FrameType::kRecords, all});
  } else {
    contacts_.at(leader_).line.post({FrameType::kRecords, own});
    all = await(leader_);
  }
  if (all.size() != bytes * members_.size())
    fail(SENNIT_ERROR_INTERNAL, "the survivors' records differ in size. Please report this.");
  all.copy(static_cast<char*>(receive), all.size());
}

void Muster::dismiss(const Error& error) {
  if (!leads()) return;
  // The others go on without a leader that was interrupted.
  const Error told(error.status() == SENNIT_ERROR_ABORTED ? SENNIT_ERROR_REMOTE : error.status(), error.what());
  for (auto& [rank, contact] : contacts_) contact.line.post(net::failure_frame(told));
}

}  // namespace sennit
