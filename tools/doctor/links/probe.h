// Measures one pair, through the public API.
#pragma once

#include "bench/buffer.h"
#include "doctor/links/link.h"

namespace sennit::command::doctor {

// One rank's end. Each direction has a leader, which sends and keeps the time, and tells the other what comes next.
class Probe {
 public:
  // On the host if `gpu` is null.
  Probe(const Job& job, const Gpu* gpu, bool is_simulated);

  // Both ranks call it. Each gets the direction in which it sent.
  Link measure(int peer);

 private:
  struct Order {
    enum Kind : uint64_t { kEnd, kEcho, kBulk } kind;
    uint64_t bytes;
    uint64_t seed;
  };

  Link lead(int peer);
  void follow(int peer);
  double time_round_trip(Link& link);
  double time_bulk(Link& link, size_t bytes);
  // Returns once the follower is ready.
  Order announce(int peer, Order::Kind kind, size_t bytes);

  void fill(const Order& order);
  uint64_t count_wrong(const Order& order, size_t offset);
  void finish() const;

  const Member member_;
  const bool is_simulated_;
  const size_t most_bytes_;
  Buffer buffer_;
  uint64_t orders_ = 0;
};

}  // namespace sennit::command::doctor
