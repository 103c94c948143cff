// Runs plans on the CPU. It never sleeps: a call advances as far as it can and returns, so that one thread can
// interleave many.
#pragma once

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "kernels/host/arithmetic.h"
#include "protocol/binding.h"
#include "protocol/plan.h"

namespace sennit::host {

enum class Progress : uint8_t { kStalled, kAdvanced, kDone, kFailed };

struct Fault {
  enum Kind {
    kInterrupted,  // the communicator had already failed
    kSignature,    // `detail`: the message's signature minus the expected one
    kNoMemory,     // `detail`: an errno, as below
    kUnreadable,
  } kind = kInterrupted;
  int peer = 0;
  int64_t detail = 0;
  size_t block_bytes = 0;
};

// One rank's executor. One thread at a time.
class Executor {
 public:
  struct Setup {
    const Kernels* kernels;
    size_t slot_bytes;
    const std::atomic<uint32_t>* failure;  // non-zero once the communicator has failed
    // Set while this rank touches a lender's memory, and never newly set after a failure. A lender that fails waits for
    // it to clear before its caller gets the buffers back.
    std::atomic<uint32_t>* borrowing;
  };
  explicit Executor(const Setup& setup) : setup_(setup) {}

  static void start(Plan& plan) {
    for (BoundLane& lane : plan.lanes) lane.cursor = {};
  }
  // Runs each lane to the end of its round at most. A lane looks `polls` more times before it gives up on a link.
  Progress advance(Plan& plan, const Binding& binding, uint32_t polls);

  const Fault& fault() const { return fault_; }
  // The heaviest protocol used since forget_protocols(), if any.
  std::optional<Protocol> protocol_used() const;
  // Likewise, the transport of a link to another machine, or null.
  const char* far_transport_used() const { return far_transport_; }
  void forget_protocols() {
    kinds_used_ = 0;
    far_transport_ = nullptr;
  }
  void note_use(MessageKind kind) { kinds_used_ |= 1U << static_cast<int>(kind); }
  size_t memory_bytes() const { return bounces_.size() * setup_.slot_bytes; }

 private:
  class Transfer;

  Progress advance_lane(Plan& plan, BoundLane& lane, const Binding& binding, uint32_t polls);
  // A private buffer as large as a slot.
  std::byte* bounce(size_t number);

  Setup setup_;
  unsigned kinds_used_ = 0;  // a bit for each MessageKind
  const char* far_transport_ = nullptr;
  Fault fault_;
  std::vector<std::unique_ptr<std::byte[]>> bounces_;
};

}  // namespace sennit::host
