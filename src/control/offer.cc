#include "control/offer.h"

#include <sys/socket.h>

#include <cmath>

#include "base/error.h"
#include "base/log.h"
#include "base/wait.h"
#include "control/board.h"
#include "control/socket.h"

namespace sennit {
namespace {

std::string socket_name(const Ticket& ticket) { return "sennit-offer-" + ticket.name.hex(); }

template <class GiveUp>
bool await_unless(const Descriptor& socket, double deadline, const GiveUp& give_up) {
  constexpr double kSecondsBetweenLooks = 0.05;
  while (!wait_readable(socket, now_seconds() + kSecondsBetweenLooks)) {
    if (now_seconds() >= deadline || give_up()) return false;
  }
  return true;
}

}  // namespace

Offer::Offer(const Descriptor& payload) : listener_(try_listen(socket_name(ticket_))) {
  if (!listener_) fail(SENNIT_ERROR_SYSTEM, "a random socket name was taken. Check the kernel's random source.");
  server_ = start_thread("sennit-offer", [this, &payload] { serve(payload); });
}

Offer::~Offer() {
  withdrawn_ = true;
  if (const std::lock_guard lock(listener_mutex_); listener_) shutdown(listener_.get(), SHUT_RDWR);
  server_.join();
}

void Offer::serve(const Descriptor& payload) {
  constexpr double kSecondsToShowTicket = 10;
  try {
    while (wait_readable(listener_, INFINITY) && !withdrawn_) {
      const Descriptor caller = try_accept(listener_);
      Token shown;
      const double deadline = now_seconds() + kSecondsToShowTicket;
      if (caller && await_unless(caller, deadline, [this] { return withdrawn_.load(); }) &&
          receive_all(caller, &shown, sizeof shown, deadline) && shown == ticket_.secret) {
        send_descriptor(caller, payload);
      }
    }
  } catch (...) {
    log(LogLevel::kError, "{}", current_error().what());
    // Hangs up on the callers in the queue, who then report this rank.
    const std::lock_guard lock(listener_mutex_);
    listener_ = {};
  }
}

Descriptor redeem(const Ticket& ticket, int owner, double deadline, const Board* board) {
  const Descriptor connection = try_connect(socket_name(ticket));
  Descriptor payload;
  if (connection && send_all(connection, &ticket.secret, sizeof ticket.secret, deadline)) {
    const auto failed = [&] { return board != nullptr && board->failed(); };
    if (await_unless(connection, deadline, failed)) payload = receive_descriptor(connection, deadline);
    if (failed()) throw board->failure();
  }
  if (!payload) {
    fail(SENNIT_ERROR_REMOTE,
         "rank {} did not hand over its shared memory: it died, failed or is stopped, or runs as another user. "
         "See its output.",
         owner);
  }
  return payload;
}

}  // namespace sennit
