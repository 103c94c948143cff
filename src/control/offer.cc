#include "control/offer.h"

#include <sys/socket.h>

#include <cmath>

#include "base/error.h"
#include "base/log.h"
#include "base/wait.h"
#include "control/socket.h"

namespace sennit {
namespace {

std::string socket_name(const Ticket& ticket) { return "sennit-offer-" + ticket.name.hex(); }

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
      if (caller && receive_all(caller, &shown, sizeof shown, now_seconds() + kSecondsToShowTicket) &&
          shown == ticket_.secret) {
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

Descriptor redeem(const Ticket& ticket, int owner, double deadline) {
  const Descriptor connection = try_connect(socket_name(ticket));
  Descriptor payload;
  if (connection && send_all(connection, &ticket.secret, sizeof ticket.secret, deadline)) {
    payload = receive_descriptor(connection, deadline);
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
