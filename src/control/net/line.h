// A stream connection that carries frames.
#pragma once

#include <poll.h>

#include "base/descriptor.h"
#include "base/error.h"
#include "control/net/frame.h"

namespace sennit::net {

// Wakes a thread that is in poll().
class Bell {
 public:
  Bell();

  void ring() const;
  void silence() const;
  pollfd watch() const { return {event_.get(), POLLIN, 0}; }

 private:
  Descriptor event_;
};

// How long a wait may last.
struct Patience {
  Patience at_most(double seconds) const;
  bool is_spent() const;
  // Returns at an event, at `wake_at`, or once spent.
  void poll(std::span<pollfd> watched, double wake_at) const;

  double deadline;
  const Bell* cancel = nullptr;  // ends it by ringing
};

class Line {
 public:
  Line() = default;
  Line(Descriptor socket, size_t longest_body) : socket_(std::move(socket)), reader_(longest_body) {}

  explicit operator bool() const { return static_cast<bool>(socket_); }
  // Empty until the line has ended; then how, as "it closed the connection".
  const std::string& ending() const { return ending_; }
  bool has_timed_out() const { return has_timed_out_; }

  // These never wait.
  bool has_input() const;
  void post(const Frame& frame);
  void flush();
  std::optional<Frame> try_receive();
  pollfd watch() const;

  // These fail if the line ends or the patience does.
  bool send(const Frame& frame, const Patience& patience);
  std::optional<Frame> receive(const Patience& patience);

  // Between frames.
  Descriptor release() { return std::move(socket_); }
  const Descriptor& socket() const { return socket_; }

 private:
  Descriptor socket_;
  FrameReader reader_{0};
  std::string unsent_;
  std::string ending_;
  bool cannot_send_ = false;
  bool has_timed_out_ = false;
};

// Non-blocking and without delay. Empty, with errno set, if the machine lacks the family.
Descriptor open_tcp_socket(int family);

Frame failure_frame(const Error& error);
Error failure_in(const Frame& frame);

}  // namespace sennit::net
