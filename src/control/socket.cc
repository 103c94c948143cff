#include "control/socket.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstring>

#include "base/error.h"
#include "base/wait.h"
#include "control/vigilance.h"

namespace sennit {
namespace {

constexpr int kSocketFlags = SOCK_CLOEXEC | SOCK_NONBLOCK;

struct AbstractAddress {
  explicit AbstractAddress(const std::string& name)
      : length(offsetof(sockaddr_un, sun_path) + 1 + name.copy(address.sun_path + 1, sizeof address.sun_path - 1)) {}
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address); }

  sockaddr_un address{AF_UNIX, {}};
  socklen_t length;
};

// One byte of data, and room for one descriptor.
struct DescriptorMessage {
  DescriptorMessage() {
    header.msg_iov = &data;
    header.msg_iovlen = 1;
    header.msg_control = control;
    header.msg_controllen = sizeof control;
  }

  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {};
  msghdr header{};
};

Descriptor open_socket() { return {socket(AF_UNIX, SOCK_STREAM | kSocketFlags, 0), "open a socket"}; }

ucred credentials_of(const Descriptor& socket) {
  ucred credentials{};
  socklen_t length = sizeof credentials;
  if (getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &credentials, &length) != 0) fail_system("identify a peer");
  return credentials;
}

Descriptor if_same_user(Descriptor socket) {
  return credentials_of(socket).uid == geteuid() ? std::move(socket) : Descriptor();
}

bool wait_for(const Descriptor& socket, short event, double deadline) {
  pollfd entry{socket.get(), event, 0};
  do {
    if (poll(&entry, 1, milliseconds_until(deadline)) > 0) return true;
  } while (now_seconds() < deadline);
  return false;
}

template <class Step>
bool transfer_all(const Descriptor& socket, short event, size_t bytes, double deadline, const Step& step) {
  for (size_t done = 0; done < bytes;) {
    const ssize_t moved = step(done);
    if (moved > 0) {
      done += moved;
    } else if (moved == 0 || (errno != EAGAIN && errno != EINTR) || !wait_for(socket, event, deadline)) {
      return false;
    }
  }
  return true;
}

}  // namespace

Descriptor try_listen(const std::string& name) {
  Descriptor listener = open_socket();
  const AbstractAddress address(name);
  if (bind(listener.get(), address.get(), address.length) != 0) {
    if (errno == EADDRINUSE) return {};
    fail_system("name a socket");
  }
  if (listen(listener.get(), SOMAXCONN) != 0) fail_system("listen on a socket");
  return listener;
}

Descriptor try_connect(const std::string& name) {
  Descriptor connection = open_socket();
  const AbstractAddress address(name);
  if (connect(connection.get(), address.get(), address.length) == 0) return if_same_user(std::move(connection));
  if (errno != ECONNREFUSED && errno != EAGAIN && errno != EINTR) fail_system("connect a socket");
  return {};
}

Descriptor try_accept(const Descriptor& listener) {
  const int number = accept4(listener.get(), nullptr, nullptr, kSocketFlags);
  if (number < 0 && (errno == EAGAIN || errno == EINTR || errno == ECONNABORTED)) return {};
  return if_same_user({number, "accept a connection"});
}

int peer_pid(const Descriptor& socket) { return credentials_of(socket).pid; }

int milliseconds_until(double deadline) {
  const double longest = std::min(Vigilance::heed(), 60.0);
  return static_cast<int>(std::ceil(std::clamp(deadline - now_seconds(), 0.0, longest) * 1e3));
}

bool wait_readable(const Descriptor& socket, double deadline) { return wait_for(socket, POLLIN, deadline); }

bool send_all(const Descriptor& socket, const void* data, size_t bytes, double deadline) {
  return transfer_all(socket, POLLOUT, bytes, deadline, [&](size_t done) {
    return send(socket.get(), static_cast<const char*>(data) + done, bytes - done, MSG_NOSIGNAL);
  });
}

bool receive_all(const Descriptor& socket, void* data, size_t bytes, double deadline) {
  return transfer_all(socket, POLLIN, bytes, deadline, [&](size_t done) {
    return recv(socket.get(), static_cast<char*>(data) + done, bytes - done, 0);
  });
}

bool send_descriptor(const Descriptor& socket, const Descriptor& payload) {
  DescriptorMessage message;
  cmsghdr* control = CMSG_FIRSTHDR(&message.header);
  control->cmsg_level = SOL_SOCKET;
  control->cmsg_type = SCM_RIGHTS;
  control->cmsg_len = CMSG_LEN(sizeof(int));
  const int number = payload.get();
  std::memcpy(CMSG_DATA(control), &number, sizeof number);
  return sendmsg(socket.get(), &message.header, MSG_NOSIGNAL) == 1;
}

Descriptor receive_descriptor(const Descriptor& socket, double deadline) {
  DescriptorMessage message;
  if (!wait_readable(socket, deadline) || recvmsg(socket.get(), &message.header, MSG_CMSG_CLOEXEC) != 1) return {};
  int number = -1;
  errno = EMFILE;  // why the kernel would drop it
  if (const cmsghdr* control = CMSG_FIRSTHDR(&message.header)) std::memcpy(&number, CMSG_DATA(control), sizeof number);
  return {number, "receive shared memory"};
}

}  // namespace sennit
