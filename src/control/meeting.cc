#include "control/meeting.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <optional>

#include "base/error.h"
#include "base/log.h"
#include "base/wait.h"
#include "control/net/tree_meeting.h"
#include "control/socket.h"
#include "control/vigilance.h"

namespace sennit {

namespace {

// Heads everything that the host sends.
struct Verdict {
  sennit_status status = SENNIT_SUCCESS;
  char text[508] = {};
};

struct Arrival {
  Token secret;
  int32_t rank;
  int32_t size;
  Verdict excuse{};  // why the sender will not stay, if so
};

constexpr double kSecondsBeforeWarning = 30;
// After a conflict the host stays this long, so that ranks that are about to come hear of it too.
constexpr double kSecondsOfGrace = 2;
constexpr double kSecondsForOneMessage = 5;
constexpr double kBetweenLooksAbroad = 0.01;

std::string meeting_name(const Ticket& ticket) { return "sennit-meeting-" + ticket.name.hex(); }

std::string describe_duplicate(int rank, int first_pid, int second_pid) {
  return fmt::format(
      "rank {} is claimed twice, by pid {} and by pid {}. Give each process a rank of its own, and each "
      "communicator its own unique id or job its own MASTER_PORT.",
      rank, first_pid, second_pid);
}

std::string describe_loss(int rank, double deadline) {
  return fmt::format("rank {} {} while the communicator was forming. See its output.", rank,
                     now_seconds() < deadline ? "died or gave up" : "stopped answering");
}

sennit_status status_of_loss(double deadline) {
  return now_seconds() < deadline ? SENNIT_ERROR_REMOTE : SENNIT_ERROR_TIMEOUT;
}

void pause_briefly() { pause_for(0.001); }

}  // namespace

Meeting::Meeting(const Invitation& invitation, double timeout_seconds)
    : invitation_(invitation),
      timeout_seconds_(timeout_seconds),
      deadline_(now_seconds() + timeout_seconds),
      warn_at_(now_seconds() + kSecondsBeforeWarning),
      claim_(try_claim(invitation.ticket, invitation.rank, invitation.reusable)) {
  if (claim_ == nullptr) refuse_duplicate();
  const std::string name = meeting_name(invitation_.ticket);
  for (;; pause_briefly()) {
    if (Descriptor listener = try_listen(name)) {
      host(std::move(listener));
      return;
    }
    if (Descriptor connection = try_connect(name); connection && visit(std::move(connection))) return;
    if (now_seconds() >= deadline_) throw Error(SENNIT_ERROR_TIMEOUT, describe_timeout());
  }
}

void Meeting::excuse(const Invitation& invitation, const Error& error) {
  if (invitation.rendezvous && (invitation.rendezvous->is_needed || invitation.rendezvous->has_busy_root_here())) {
    return net::TreeMeeting::excuse(*invitation.rendezvous, invitation.rank, invitation.size, error);
  }
  Arrival arrival{invitation.ticket.secret, invitation.rank, invitation.size, {error.status()}};
  store_text(arrival.excuse.text, error.what());
  for (int attempt = 0; attempt < 100; ++attempt, pause_briefly()) {
    if (const Descriptor connection = try_connect(meeting_name(invitation.ticket))) {
      send_all(connection, &arrival, sizeof arrival, now_seconds());
      return;
    }
  }
}

void Meeting::refuse_duplicate() const {
  const int first_claimant = find_claimant(invitation_.ticket, invitation_.rank).value_or(0);
  const Error error(SENNIT_ERROR_INVALID_USAGE, describe_duplicate(invitation_.rank, first_claimant, getpid()));
  excuse(invitation_, error);
  throw Error(error);
}

bool Meeting::is_job_elsewhere_too() {
  const std::optional<net::Rendezvous>& rendezvous = invitation_.rendezvous;
  if (!rendezvous) return false;
  if (rendezvous->has_busy_root_here()) return true;
  if (rendezvous->host.empty() || now_seconds() < resolve_at_) return false;
  const std::vector<net::IpAddress> addresses = net::resolve(rendezvous->host);
  resolve_at_ = addresses.empty() ? now_seconds() + 0.5 : INFINITY;
  return !addresses.empty() && std::ranges::none_of(addresses, net::is_own_address);
}

void Meeting::host(Descriptor listener) {
  const int size = invitation_.size;
  guests_.resize(size);
  std::optional<Error> conflict;
  double deadline = deadline_;
  const auto note_conflict = [&](sennit_status status, const std::string& text) {
    if (conflict) return;
    conflict.emplace(status, text);
    deadline = std::min(deadline, now_seconds() + kSecondsOfGrace);
  };
  std::vector<pollfd> watched{{listener.get(), POLLIN, 0}};
  std::vector<int> watched_ranks{invitation_.rank};
  // After an excuse the ranks still go on, if they all come in time.
  for (int present = 1; present < size || guests_.size() > static_cast<size_t>(size);) {
    if (now_seconds() >= deadline) {
      listener = {};
      if (conflict) dismiss(conflict->status(), conflict->what());
      dismiss(SENNIT_ERROR_TIMEOUT, describe_timeout());
    }
    warn_if_overdue();
    const double wake_at =
        std::min({deadline, warn_at_, invitation_.rendezvous ? now_seconds() + kBetweenLooksAbroad : deadline});
    if (poll(watched.data(), watched.size(), milliseconds_until(wake_at)) == 0 && !conflict && is_job_elsewhere_too()) {
      listener = {};
      dismiss(SENNIT_IN_PROGRESS, "");
    }
    for (size_t i = 1; i < watched.size(); ++i) {
      if (watched[i].revents == 0) continue;
      note_conflict(SENNIT_ERROR_REMOTE, describe_loss(watched_ranks[i], INFINITY));
      watched[i] = {-1, 0, 0};
    }
    Descriptor guest = try_accept(listener);
    Arrival arrival{};
    if (!guest || !receive_all(guest, &arrival, sizeof arrival, now_seconds() + kSecondsForOneMessage) ||
        arrival.secret != invitation_.ticket.secret) {
      continue;
    }
    if (arrival.excuse.status != SENNIT_SUCCESS) {
      note_conflict(arrival.excuse.status, arrival.excuse.text);
      continue;
    }
    send_all(guest, &invitation_.rank, sizeof invitation_.rank, deadline);
    if (arrival.size != size) {
      note_conflict(SENNIT_ERROR_MISMATCH,
                    fmt::format("rank {} gave the size as {}, and rank {} as {}. Every rank must give the same size.",
                                invitation_.rank, size, arrival.rank, arrival.size));
      guests_.push_back(std::move(guest));
    } else if (arrival.rank < 0 || arrival.rank >= size || arrival.rank == invitation_.rank || guests_[arrival.rank]) {
      note_conflict(SENNIT_ERROR_INVALID_USAGE,
                    fmt::format("rank {} joined twice. Create one communicator at a time.", arrival.rank));
      guests_.push_back(std::move(guest));
    } else {
      watched.push_back({guest.get(), POLLIN, 0});
      watched_ranks.push_back(arrival.rank);
      guests_[arrival.rank] = std::move(guest);
      ++present;
    }
  }
  // Closed before anyone is let go, so that nobody's next meeting finds this one.
  listener = {};
  const Verdict welcome;
  for (const Descriptor& guest : guests_) {
    if (guest) send_all(guest, &welcome, sizeof welcome, deadline_);
  }
}

// False if the host left before it saw this rank.
bool Meeting::visit(Descriptor connection) {
  const Arrival arrival{invitation_.ticket.secret, invitation_.rank, invitation_.size};
  if (!send_all(connection, &arrival, sizeof arrival, deadline_) ||
      !receive_all(connection, &host_rank_, sizeof host_rank_, deadline_)) {
    return false;
  }
  // Ranks that start together time out together. One that left before the verdict would be blamed for the failure.
  if (!wait_readable(connection, deadline_ + kSecondsOfGrace)) throw Error(SENNIT_ERROR_TIMEOUT, describe_timeout());
  host_ = std::move(connection);
  hear_verdict(now_seconds() + kSecondsForOneMessage);
  return true;
}

void Meeting::hear_verdict(double deadline) {
  Verdict verdict;
  if (!receive_all(host_, &verdict, sizeof verdict, deadline)) {
    throw Error(status_of_loss(deadline), describe_loss(host_rank_, deadline));
  }
  if (verdict.status != SENNIT_SUCCESS) throw Error(verdict.status, verdict.text);
}

void Meeting::dismiss(sennit_status status, const std::string& text) {
  Verdict verdict{status};
  store_text(verdict.text, text);
  for (const Descriptor& guest : guests_) {
    if (guest) send_all(guest, &verdict, sizeof verdict, now_seconds());
  }
  throw Error(status, text);
}

void Meeting::all_gather(const void* send, void* receive, size_t bytes) {
  const double deadline = now_seconds() + timeout_seconds_;
  const size_t total = bytes * invitation_.size;
  if (host_) {
    // If sending fails, the verdict says why. The host notices a silent rank first.
    send_all(host_, send, bytes, deadline);
    hear_verdict(deadline + kSecondsOfGrace);
    if (!receive_all(host_, receive, total, deadline)) {
      throw Error(status_of_loss(deadline), describe_loss(host_rank_, deadline));
    }
    return;
  }
  for (int rank = 0; rank < invitation_.size; ++rank) {
    char* record = static_cast<char*>(receive) + rank * bytes;
    if (rank == invitation_.rank) {
      std::memcpy(record, send, bytes);
    } else if (!receive_all(guests_[rank], record, bytes, deadline)) {
      dismiss(status_of_loss(deadline), describe_loss(rank, deadline));
    }
  }
  const Verdict success;
  for (const Descriptor& guest : guests_) {
    if (guest && send_all(guest, &success, sizeof success, deadline)) send_all(guest, receive, total, deadline);
  }
}

std::string Meeting::name_missing_ranks() const {
  std::vector<int> missing;
  for (int rank = 0; rank < invitation_.size; ++rank) {
    if (rank == invitation_.rank) continue;
    const bool present =
        guests_.empty() ? find_claimant(invitation_.ticket, rank).has_value() : static_cast<bool>(guests_[rank]);
    if (!present) missing.push_back(rank);
  }
  return missing.empty() ? "some ranks" : name_ranks(missing);
}

std::string Meeting::describe_timeout() const {
  return fmt::format(
      "{} of {} did not join within {} s. Check that every rank started, as this user, and that any on other "
      "machines can reach this one, or raise SENNIT_TIMEOUT.",
      name_missing_ranks(), invitation_.size, timeout_seconds_);
}

void Meeting::warn_if_overdue() {
  if (now_seconds() < warn_at_) return;
  warn_at_ = INFINITY;
  log(LogLevel::kWarn, "still waiting for {} of {} to join.", name_missing_ranks(), invitation_.size);
}

}  // namespace sennit
