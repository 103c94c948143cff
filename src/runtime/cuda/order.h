// Keeps a rank's launches in the order of issue, across streams and graphs. They share links, so no two may overlap.
#pragma once

#include <deque>

#include "transport/cuda/module.h"

namespace sennit::gpu {

// The stream that gets a launch.
struct Target {
  Stream stream;
  StreamInfo info;
};

// Every call requires OnDevice.
class Order {
 public:
  // The ranks of `communicator` on one device of the process share an event, so that a launch of them all records only
  // one. Without `mixes_graphs`, replays are left to the program to order.
  Order(const void* communicator, int device, bool mixes_graphs);

  // Once it is known that no launch will hold all ranks.
  void rule_out_joint_launches() { may_be_joint_ = false; }
  // Around each launch. Of the ranks in a joint one, only the first `records`.
  void before(const Target& target);
  void after(const Target& target, bool is_joint, bool records);
  // Makes `waiter`'s later work follow `leader`'s so far.
  void chain(Stream leader, Stream waiter);

  // Whether all launches and replays so far have ended. Any thread.
  bool is_idle() const { return driver().has_happened(ended_.get()) && driver().has_happened(all_ended_.get()); }
  void await_idle() const;

 private:
  // The latest launch in one capture.
  struct Captured {
    uint64_t capture;
    Stream stream;
    OwnedEvent ended;
  };
  Captured* find(uint64_t capture);
  void follow_all(Stream stream, bool in_graph);

  const bool mixes_graphs_;
  bool may_be_joint_ = true;
  // One of these two is recorded after each launch, in graphs too.
  const OwnedEvent ended_{driver().create_event()};
  const std::shared_ptr<EventHandle> all_ended_;
  const OwnedEvent chained_{driver().create_event()};
  std::optional<uint64_t> eager_stream_;  // the latest
  std::deque<Captured> captures_;         // the latest few
};

}  // namespace sennit::gpu
