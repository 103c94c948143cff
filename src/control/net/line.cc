#include "control/net/line.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <system_error>

#include "base/wait.h"
#include "control/socket.h"

namespace sennit::net {

Bell::Bell() : event_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "create an event descriptor") {}

void Bell::ring() const { eventfd_write(event_.get(), 1); }

void Bell::silence() const {
  eventfd_t rings = 0;
  eventfd_read(event_.get(), &rings);
}

Patience Patience::at_most(double seconds) const { return {std::min(deadline, now_seconds() + seconds), cancel}; }

bool Patience::is_spent() const {
  if (now_seconds() >= deadline) return true;
  if (cancel == nullptr) return false;
  pollfd entry = cancel->watch();
  return ::poll(&entry, 1, 0) > 0;
}

void Patience::poll(std::span<pollfd> watched, double wake_at) const {
  std::vector<pollfd> all(watched.begin(), watched.end());
  if (cancel != nullptr) all.push_back(cancel->watch());
  ::poll(all.data(), all.size(), milliseconds_until(std::min(deadline, wake_at)));
  std::copy_n(all.begin(), watched.size(), watched.begin());
}

void Line::post(const Frame& frame) {
  if (!cannot_send_) unsent_ += frame.encoded();
  flush();
}

// A failure shows in reading, after whatever the peer still sent.
void Line::flush() {
  while (!unsent_.empty()) {
    const ssize_t sent = ::send(socket_.get(), unsent_.data(), unsent_.size(), MSG_NOSIGNAL);
    if (sent < 0 && (errno == EAGAIN || errno == EINTR)) return;
    cannot_send_ = sent < 0;
    has_timed_out_ |= cannot_send_ && errno != EPIPE && errno != ECONNRESET;
    unsent_.erase(0, cannot_send_ ? unsent_.size() : sent);
  }
}

std::optional<Frame> Line::try_receive() {
  while (ending_.empty()) {
    const std::span<char> space = reader_.space();
    const ssize_t got = recv(socket_.get(), space.data(), space.size(), 0);
    if (got > 0) {
      if (auto frame = reader_.advance(got)) return frame;
      if (reader_.is_invalid()) ending_ = "it sent something other than Sennit's frames, or too long a frame";
    } else if (got == 0) {
      ending_ = "it closed the connection";
    } else if (errno == EAGAIN || errno == EINTR) {
      break;
    } else {
      has_timed_out_ |= errno != ECONNRESET && errno != EPIPE;
      ending_ = std::generic_category().message(errno);
    }
  }
  return std::nullopt;
}

bool Line::has_input() const { return wait_readable(socket_, 0); }

pollfd Line::watch() const { return {socket_.get(), static_cast<short>(POLLIN | (unsent_.empty() ? 0 : POLLOUT)), 0}; }

bool Line::send(const Frame& frame, const Patience& patience) {
  for (post(frame); !unsent_.empty() && !patience.is_spent(); flush()) {
    pollfd entry{socket_.get(), POLLOUT, 0};
    patience.poll({&entry, 1}, patience.deadline);
  }
  return unsent_.empty() && !cannot_send_;
}

std::optional<Frame> Line::receive(const Patience& patience) {
  for (;; flush()) {
    if (auto frame = try_receive()) return frame;
    if (!ending_.empty() || patience.is_spent()) return std::nullopt;
    pollfd entry = watch();
    patience.poll({&entry, 1}, patience.deadline);
  }
}

Descriptor open_tcp_socket(int family) {
  const int number = socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (number < 0 && errno == EAFNOSUPPORT) return {};
  Descriptor opened(number, "open a TCP socket");
  const int on = 1;
  setsockopt(number, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  return opened;
}

Frame failure_frame(const Error& error) { return {FrameType::kFailure, bytes_of(error.status()) + error.what()}; }

Error failure_in(const Frame& frame) {
  std::string_view body = frame.body;
  const sennit_status status = take<sennit_status>(body).value_or(SENNIT_SUCCESS);
  const bool is_known = status > SENNIT_SUCCESS && status <= SENNIT_ERROR_UNSUPPORTED && status != SENNIT_IN_PROGRESS;
  return {is_known ? status : SENNIT_ERROR_REMOTE, std::string(body)};
}

}  // namespace sennit::net
