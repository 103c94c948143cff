// The connections of one link, a rail each, as one ordered channel: its messages take the rails in turn.
#pragma once

#include <atomic>
#include <mutex>
#include <set>

#include "transport/net/connection.h"

namespace sennit::net {

inline constexpr size_t kMostRails = 4;
using Rails = std::vector<std::unique_ptr<Connection>>;

// One thread sends and receives. Any may do the rest.
class Wire {
 public:
  // Memory that is registered with every rail.
  struct Region {
    void* registrations[kMostRails] = {};
  };
  struct Counts {
    uint64_t sent = 0;
    uint64_t received = 0;
  };

  // Once. `prepare` may register and post, before the wire counts as open.
  void open(Rails rails, const std::function<void()>& prepare);
  bool is_open() const { return is_open_.load(std::memory_order_acquire); }
  // No buffer is touched afterwards.
  void close();
  // These two require that it is, or was, open.
  const Transport& transport() const { return *transport_; }
  const std::set<int>& devices() const { return devices_; }

  // Throws.
  Region enrol(const sennit_transport_memory& memory);
  void forget(const Region& region);

  // At most kDepth of each may be unfinished. These return how many have finished, as far as is known.
  Counts send(uint64_t tag, const std::byte* data, size_t bytes, const Region& region);
  Counts receive(std::byte* buffer, size_t capacity, const Region& region);
  Counts poll();
  // Of a receive that has finished, until kDepth more are posted.
  sennit_transport_arrival arrival(uint64_t number) const { return arrivals_[number % kDepth]; }
  void join(FarLink::Vigil& vigil);

  // Polls, unless that was done since the last time or the peer's sends do not depend on it.
  void tend();
  bool drain();
  // Why an unfinished send or receive will never finish. Empty if there is no such reason.
  std::string trouble();
  bool awaits_data();

 private:
  Counts count();
  Connection& rail_of(uint64_t message) const { return *rails_[message % rails_.size()]; }

  std::mutex mutex_;
  std::atomic<bool> is_open_{false};
  bool is_closed_ = false;
  bool was_polled_ = false;
  Rails rails_;
  const Transport* transport_ = nullptr;
  std::set<int> devices_;
  Counts before_[kMostRails];  // what each rail carried before it was this wire's
  Counts begun_, finished_;
  sennit_transport_arrival arrivals_[kDepth] = {};
};

}  // namespace sennit::net
