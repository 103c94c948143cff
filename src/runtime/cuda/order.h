// Keeps a rank's launches in the order of issue, across streams and graphs. They share links, so no two may overlap.
#pragma once

#include "transport/cuda/module.h"

namespace sennit::gpu {

// Every call requires OnDevice.
class Order {
 public:
  // Around each launch.
  void before(Stream stream, const StreamInfo& info);
  void after(Stream stream, const StreamInfo& info);
  // Makes `waiter`'s later work follow `leader`'s so far.
  void chain(Stream leader, Stream waiter);

  // Whether all launches and replays so far have ended. Any thread.
  bool is_idle() const { return driver().has_happened(ended_.get()); }
  void await_idle() const { driver().await(ended_.get()); }

 private:
  const OwnedEvent ended_{driver().create_event()};  // recorded after each launch, in graphs too
  const OwnedEvent ended_in_capture_{driver().create_event()};
  const OwnedEvent joint_{driver().create_event()};
  std::optional<uint64_t> eager_stream_;  // these three: the latest
  std::optional<uint64_t> capture_;
  Stream captured_stream_ = nullptr;
};

}  // namespace sennit::gpu
