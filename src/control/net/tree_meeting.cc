#include "control/net/tree_meeting.h"

#include <algorithm>
#include <cmath>

#include "base/log.h"
#include "base/wait.h"
#include "control/vigilance.h"

namespace sennit::net {
namespace {

constexpr size_t kLongestRecords = size_t{64} << 20;
constexpr double kSecondsToReachRoot = 2, kSecondsBeforeReminder = 30;
// Ranks that lack a neighbour time out first, since they can name who is missing.
constexpr double kSecondsForTheVerdict = 3;

Dialling call_to_root(const Rendezvous& rendezvous, int rank, const std::string& note) {
  const Claim claim{.from = rank, .to = kRootRank, .errand = Errand::kCheckIn};
  return {rendezvous.places(), std::nullopt, rendezvous.credentials, claim, note, kSecondsToReachRoot};
}

}  // namespace

TreeMeeting::TreeMeeting(const Rendezvous& rendezvous, const Root* root, int rank, int size, double timeout_seconds)
    : rendezvous_(rendezvous),
      root_(root),
      rank_(rank),
      size_(size),
      timeout_seconds_(timeout_seconds),
      tree_(rank, size),
      deadline_(now_seconds() + timeout_seconds),
      warn_at_(now_seconds() + kSecondsBeforeReminder),
      door_(Station::shared(), rendezvous.credentials, rank,
            [this](const Claim& claim, std::string_view) { return greet(claim); }) {
  check_in();
}

void TreeMeeting::excuse(const Rendezvous& rendezvous, int rank, int size, const Error& error) {
  const std::string note = bytes_of(CheckIn{CheckIn::kExcuse, size}) + failure_frame(error).body.substr(0, 1000);
  dial(call_to_root(rendezvous, rank, note), {now_seconds() + kSecondsToReachRoot});
}

Reply TreeMeeting::greet(const Claim& claim) {
  if (claim.errand != Errand::kMeet || std::ranges::count(tree_.neighbours(), claim.from) == 0) return {};
  return {"", [this, from = claim.from](Descriptor socket) {
            const std::lock_guard lock(callers_mutex_);
            callers_[from] = std::move(socket);
            has_callers_.ring();
          }};
}

std::optional<std::vector<Acquaintance>> TreeMeeting::call_root(CheckIn::Kind kind, const Patience& patience) {
  const Contact contact = kind == CheckIn::kArrival ? door_.station()->contact() : Contact{};
  Dialling dialling = call_to_root(rendezvous_, rank_, bytes_of(CheckIn{kind, size_, contact}));
  if (root_ != nullptr) dialling.places.insert(dialling.places.begin(), {IpAddress::loopback(), root_->port()});
  const Dialled dialled = dial(dialling, patience);
  if (!dialled.trouble.empty() && (root_trouble_.empty() || !patience.is_spent())) {
    root_trouble_ =
        dialling.places.empty() && !rendezvous_.host.empty() ? "the name does not resolve" : dialled.trouble;
  }
  if (!dialled && dialled.wrong_secret && !std::exchange(has_warned_of_secret_, true)) {
    log(LogLevel::kWarn, "rank {} is refused by {}: {}.", rank_, rendezvous_.describe(), dialled.trouble);
  }
  std::string_view note = dialled.note;
  const std::optional<RootAnswer> answer = take<RootAnswer>(note);
  if (!answer) return std::nullopt;
  if (answer->status != SENNIT_SUCCESS) {
    dismiss(failure_in({FrameType::kFailure, bytes_of(answer->status).append(note)}));
  }
  std::vector<Acquaintance> acquaintances;
  while (acquaintances.size() < answer->acquaintances) {
    const std::optional<Acquaintance> acquaintance = take<Acquaintance>(note);
    if (!acquaintance) return std::nullopt;
    acquaintances.push_back(*acquaintance);
  }
  missing_ = note;
  return acquaintances;
}

void TreeMeeting::check_in() {
  for (double pause = 0.002;; pause = std::min(2 * pause, 0.25)) {
    if (const auto acquaintances = call_root(CheckIn::kArrival, {deadline_})) {
      for (const Acquaintance& acquaintance : *acquaintances) call_on(acquaintance);
      ask_at_ = now_seconds() + 0.1;
      return;
    }
    const std::string text = fmt::format("rank {} cannot reach {} ({})", rank_, rendezvous_.describe(), root_trouble_);
    if (now_seconds() >= deadline_) {
      fail(SENNIT_ERROR_TIMEOUT,
           "{}, after {} s. Check that it started, and that no firewall is in the way, or raise SENNIT_TIMEOUT.", text,
           timeout_seconds_);
    }
    if (now_seconds() >= warn_at_) {
      log(LogLevel::kWarn, "{}. Still trying.", text);
      warn_at_ = INFINITY;
    }
    pause_for(pause);
  }
}

void TreeMeeting::call_on(const Acquaintance& acquaintance) {
  const auto peer = static_cast<int>(acquaintance.rank);
  const Dialling dialling{acquaintance.contact.places(usable_interfaces()), acquaintance.contact.station,
                          rendezvous_.credentials, Claim{.from = rank_, .to = peer, .errand = Errand::kMeet}};
  const Patience patience{deadline_ + kSecondsForTheVerdict};
  Dialled dialled = dial(dialling, patience);
  if (dialled) {
    neighbours_[peer].line = {std::move(dialled.socket), kLongestRecords};
    return;
  }
  const Error error(SENNIT_ERROR_REMOTE,
                    fmt::format("rank {} cannot reach rank {} ({}). It may have died or given up: see its output. Else "
                                "check the firewall, SENNIT_PORTS and SENNIT_INTERFACES.",
                                rank_, peer, dialled.trouble));
  excuse(rendezvous_, rank_, size_, error);
  dismiss(error);
}

void TreeMeeting::all_gather(const void* send, void* receive, size_t bytes) {
  std::string records(static_cast<const char*>(send), bytes);
  for (const int child : tree_.children) records += await_records(child, (RankTree(child, size_).end - child) * bytes);
  if (tree_.parent >= 0) {
    while (!neighbours_.contains(tree_.parent)) look_after_missing(tree_.parent);
    neighbours_[tree_.parent].line.post({FrameType::kRecords, records});
    records = await_records(tree_.parent, size_ * bytes);
  }
  deadline_ = now_seconds() + timeout_seconds_;
  // If sending fails, the next exchange or the communicator's first call says why.
  for (const int child : tree_.children) neighbours_[child].line.send({FrameType::kRecords, records}, {deadline_});
  std::memcpy(receive, records.data(), records.size());
}

std::string TreeMeeting::await_records(int from, size_t bytes) {
  while (!neighbours_.contains(from) || !neighbours_[from].unread) look_after_missing(from);
  Frame frame = std::exchange(neighbours_[from].unread, std::nullopt).value();
  if (frame.type != FrameType::kRecords || frame.body.size() != bytes) {
    dismiss({SENNIT_ERROR_MISMATCH, fmt::format("rank {} is forming another communicator than rank {}. Create them in "
                                                "the same order, with one library everywhere.",
                                                from, rank_)});
  }
  return std::move(frame.body);
}

// One wait, and whatever is due after it.
void TreeMeeting::look_after_missing(int awaited) {
  const bool lacks_neighbours = neighbours_.size() < tree_.neighbours().size();
  const double deadline = deadline_ + (lacks_neighbours ? 0 : kSecondsForTheVerdict);
  if (lacks_neighbours && now_seconds() >= std::min(ask_at_, deadline)) {
    call_root(CheckIn::kInquiry, {now_seconds() + kSecondsToReachRoot});
    ask_at_ = now_seconds() + std::max(0.25, size_ / 1000.0);
    if (now_seconds() >= warn_at_ && !missing_.empty()) {
      log(rank_ == 0 ? LogLevel::kWarn : LogLevel::kInfo, "still waiting for {} of {} to join.", missing_, size_);
      warn_at_ = INFINITY;
    }
  }
  if (now_seconds() >= deadline) {
    dismiss({SENNIT_ERROR_TIMEOUT,
             lacks_neighbours && !missing_.empty()
                 ? fmt::format("{} of {} did not join within {} s. Check that every rank started and can reach {}, or "
                               "raise SENNIT_TIMEOUT.",
                               missing_, size_, timeout_seconds_, rendezvous_.describe())
                 : fmt::format("rank {}, or one that it waits for, stopped answering while the communicator was "
                               "forming. See their output.",
                               awaited)});
  }
  std::vector<pollfd> watched{has_callers_.watch()};
  for (const auto& [rank, neighbour] : neighbours_) {
    if (!neighbour.unread) watched.push_back(neighbour.line.watch());
  }
  Patience{deadline}.poll(watched, lacks_neighbours ? ask_at_ : deadline);
  hear_neighbours();
}

void TreeMeeting::hear_neighbours() {
  {
    const std::lock_guard lock(callers_mutex_);
    has_callers_.silence();
    for (auto& [rank, socket] : callers_) neighbours_[rank].line = {std::move(socket), kLongestRecords};
    callers_.clear();
  }
  for (auto& [rank, neighbour] : neighbours_) {
    neighbour.line.flush();
    if (neighbour.unread) continue;
    neighbour.unread = neighbour.line.try_receive();
    if (neighbour.unread && neighbour.unread->type == FrameType::kFailure) dismiss(failure_in(*neighbour.unread));
    if (neighbour.unread || neighbour.line.ending().empty()) continue;
    dismiss({SENNIT_ERROR_REMOTE,
             fmt::format("rank {} died or gave up while the communicator was forming. See its output.", rank)});
  }
}

void TreeMeeting::dismiss(const Error& error) {
  for (auto& [rank, neighbour] : neighbours_) neighbour.line.post(failure_frame(error));
  // The root stays a moment, so that ranks that are not yet connected hear of it too.
  if (root_ != nullptr && !root_->has_seen_all()) {
    excuse(rendezvous_, rank_, size_, error);
    pause_for(1);
  }
  throw Error(error);
}

}  // namespace sennit::net
