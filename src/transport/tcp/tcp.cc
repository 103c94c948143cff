#include "transport/tcp/tcp.h"

#include <linux/sockios.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <system_error>

#include "transport/net/boundary.h"

namespace sennit::tcp {
namespace {

using Header = sennit_transport_arrival;

// Up to here a copy costs less than a second buffer in the system call.
constexpr size_t kGatheredBytes = 2048;

class Stream {
 public:
  explicit Stream(const sennit_transport_path& path) : socket_(path.socket), progress_(*path.progress) {}

  static std::string address() { return ""; }
  void connect(const void*, size_t) {}

  void send(uint64_t tag, const void* data, size_t bytes, void*) {
    sends_.add({{tag, bytes}, static_cast<const std::byte*>(data)});
    if (progress_.sent + 1 == sends_.count()) push();
  }
  void receive(void* buffer, size_t capacity, void*) { receives_.add({static_cast<std::byte*>(buffer), capacity}); }

  void poll() {
    while (progress_.received < receives_.count() && pull()) continue;
    push();
  }
  void watch(int32_t* descriptor, int16_t* events) {
    *descriptor = socket_;
    *events = static_cast<int16_t>((progress_.received < receives_.count() ? POLLIN : 0) |
                                   (progress_.sent < sends_.count() ? POLLOUT : 0));
  }
  // The kernel gives up on a closed socket's backlog, as when its container ends.
  bool drain() {
    int unsent = 0;
    pollfd entry{socket_, 0, 0};
    return ioctl(socket_, SIOCOUTQNSD, &unsent) != 0 || unsent == 0 || ::poll(&entry, 1, 0) > 0;
  }

 private:
  struct Send {
    Header header;
    const std::byte* data;
  };
  struct Receive {
    std::byte* buffer;
    size_t capacity;
  };

  // How many bytes a system call moved: 0 if it would have had to wait. The calls are made directly, since the C
  // library's wrappers spend time on cancellation.
  static size_t moved_by(long result) {
    if (result > 0) return result;
    if (result < 0 && (errno == EAGAIN || errno == EINTR)) return 0;
    throw Error(SENNIT_ERROR_REMOTE,
                result == 0 ? "the peer closed the connection" : std::generic_category().message(errno));
  }

  void push() {
    for (; progress_.sent < sends_.count(); ++progress_.sent, pushed_ = 0) {
      Send& next = sends_[progress_.sent];
      const size_t total = sizeof(Header) + next.header.bytes;
      if (total <= kGatheredBytes) {
        std::byte gathered[kGatheredBytes];
        std::memcpy(gathered, &next.header, sizeof(Header));
        std::copy_n(next.data, next.header.bytes, gathered + sizeof(Header));
        pushed_ +=
            moved_by(syscall(SYS_sendto, socket_, gathered + pushed_, total - pushed_, MSG_NOSIGNAL, nullptr, 0));
      } else {
        const size_t of_header = std::min(pushed_, sizeof(Header)), of_data = pushed_ - of_header;
        iovec parts[] = {{reinterpret_cast<std::byte*>(&next.header) + of_header, sizeof(Header) - of_header},
                         {const_cast<std::byte*>(next.data) + of_data, next.header.bytes - of_data}};
        const msghdr message{nullptr, 0, parts, 2, nullptr, 0, 0};
        pushed_ += moved_by(syscall(SYS_sendmsg, socket_, &message, MSG_NOSIGNAL));
      }
      if (pushed_ < total) return;
    }
  }

  // A short message comes with its header in one call, and a long one brings the next header along.
  bool pull() {
    const Receive& next = receives_[progress_.received];
    if (!has_header_ && !pull_header()) return false;
    if (header_.bytes > next.capacity) {
      net::note_arrival(progress_, header_);
      fail(SENNIT_ERROR_MISMATCH, "a message of {} bytes came where {} were expected", header_.bytes, next.capacity);
    }
    const size_t early = std::min(early_end_ - early_start_, header_.bytes - pulled_);
    std::copy_n(early_ + early_start_, early, next.buffer + pulled_);
    early_start_ += early;
    pulled_ += early;
    if (const size_t missing = header_.bytes - pulled_) {
      iovec parts[] = {{next.buffer + pulled_, missing}, {early_, sizeof(Header)}};
      msghdr message{nullptr, 0, parts, 2, nullptr, 0, 0};
      const size_t moved = moved_by(syscall(SYS_recvmsg, socket_, &message, 0));
      pulled_ += std::min(moved, missing);
      if (moved < missing) return false;
      early_start_ = 0;
      early_end_ = moved - missing;
    }
    net::note_arrival(progress_, header_);
    has_header_ = false;
    pulled_ = 0;
    return true;
  }

  bool pull_header() {
    if (early_end_ - early_start_ < sizeof(Header)) {
      std::memmove(early_, early_ + early_start_, early_end_ - early_start_);
      early_end_ -= std::exchange(early_start_, 0);
      early_end_ += moved_by(
          syscall(SYS_recvfrom, socket_, early_ + early_end_, sizeof early_ - early_end_, 0, nullptr, nullptr));
      if (early_end_ < sizeof(Header)) return false;
    }
    std::memcpy(&header_, early_ + early_start_, sizeof(Header));
    early_start_ += sizeof(Header);
    return has_header_ = true;
  }

  const int socket_;
  sennit_transport_progress& progress_;
  net::Operations<Send> sends_;
  net::Operations<Receive> receives_;
  size_t pushed_ = 0;  // of the oldest unfinished send, with its header
  size_t pulled_ = 0;  // of the oldest unfinished receive, without
  bool has_header_ = false;
  Header header_{};
  size_t early_start_ = 0, early_end_ = 0;
  std::byte early_[sizeof(Header) + 4096];  // read from the socket before its place was known
};

sennit_status start(const sennit_transport_host* host, int32_t* device_count) {
  net::runtime_services = host;
  *device_count = 1;
  return SENNIT_SUCCESS;
}

void describe(int32_t, sennit_transport_device* device) { device->memory_kinds = SENNIT_TRANSPORT_HOST_MEMORY; }

}  // namespace

constinit const sennit_transport kTransport =
    net::table_of<Stream>(SENNIT_TRANSPORT_USES_SOCKET | SENNIT_TRANSPORT_RECEIVES_LATE, start, describe);

}  // namespace sennit::tcp
