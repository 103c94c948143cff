// Holds a host stream still, so that a test sees the state of queued work without racing it.
#pragma once

#include <atomic>

#include "support/process.h"
#include "support/status.h"

namespace sennit::test {

// The stream's later work waits until open(). Synchronize the stream before the gate goes out of scope.
class Gate {
 public:
  explicit Gate(sennit_host_stream stream) {
    const auto wait = [](sennit_status, void* gate) {
      wait_until([gate] { return static_cast<Gate*>(gate)->open_.load(); });
    };
    EXPECT_OK(sennit_host_stream_add_callback(stream, wait, this));
  }

  void open() { open_ = true; }

 private:
  std::atomic<bool> open_ = false;
};

}  // namespace sennit::test
