// The thread that carries a rank's GPU links over the network. It knows nothing of schedules: to a kernel it is a peer
// that reads one region and writes another (protocol/gpu/link_memory.h), and only staged messages pass.
#pragma once

#include <condition_variable>
#include <list>
#include <thread>

#include "protocol/gpu/link_memory.h"
#include "transport/net/wire.h"

namespace sennit::net {

class Proxy {
 public:
  // A region's mailboxes are in host memory. Its slots are there too, or at the same offsets in GPU memory.
  struct Region {
    std::byte* mailboxes;
    sennit_transport_memory slots;
  };
  struct Way {
    Region inbox;
    Region outbox;
    // By channel. Slots in GPU memory were tested on the devices of the first.
    std::vector<Wire*> wires;
    std::function<void(uint32_t channel)> dial;  // called once a channel has something to send
  };

  // `on_failure` runs on the thread, which then ends, as it does once `failure` is set.
  Proxy(const gpu::Layout& layout, const std::atomic<uint32_t>& failure, std::function<void()> on_start,
        std::function<void(const std::string&)> on_failure);
  ~Proxy() { stop(); }
  void stop();

  // These three: any thread.
  void add(Way way);
  void wake();
  // Whether all that finished kernels have left has been sent, but for channels whose wires `is_hopeless` accepts.
  bool is_flushed(const std::function<bool(const Wire&)>& is_hopeless);

 private:
  struct Channel {
    const Way* way;
    uint32_t number;
    Wire* wire;
    bool is_dialled = false;
    bool is_enrolled = false;
    Wire::Region inbox{}, outbox{};
    // Messages, as far as each stage.
    uint64_t taken = 0, sent = 0, posted = 0, delivered = 0, consumed = 0;
  };

  // The thread holds the mutex while it is busy, and lets go only for a caller that says so.
  std::unique_lock<std::mutex> lock_ahead_of_thread();
  void run();
  bool pump(Channel& channel);
  bool has_message(const Channel& channel) const;
  void enrol(Channel& channel) const;
  void rest(std::unique_lock<std::mutex>& lock, double idle_seconds);

  const gpu::Layout layout_;
  const std::atomic<uint32_t>& failure_;
  std::mutex mutex_;
  std::condition_variable woken_;
  std::atomic<int> callers_{0};  // that wait for the mutex
  std::atomic<bool> is_wanted_{false};
  bool is_closing_ = false;
  std::list<Way> ways_;
  std::vector<Channel> channels_;
  std::thread thread_;
};

}  // namespace sennit::net
