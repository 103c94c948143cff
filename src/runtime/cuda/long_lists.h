// Pinned host memory for the lists of calls that do not fit a kernel's parameters.
#pragma once

#include <atomic>
#include <span>
#include <vector>

#include "transport/cuda/module.h"

namespace sennit::gpu {

// Every call requires OnDevice.
class LongLists {
 public:
  // Returns the copy's address on the device. hold() must follow the launch that reads it.
  const std::byte* store(std::span<const std::byte> list);
  // Keeps the latest copy until the stream has passed this point, or for as long as its graph lives.
  void hold(Stream stream, const StreamInfo& info);

 private:
  // A program that runs further ahead of its GPU waits, as it would at a full launch queue.
  static constexpr int kMostInFlight = 32;

  struct Holder {
    PinnedMemory memory;
    OwnedEvent read{driver().create_event()};
    // A graph may outlive the communicator, so it has a share of this.
    std::shared_ptr<std::atomic<bool>> is_in_graph = std::make_shared<std::atomic<bool>>(false);
  };

  std::vector<std::unique_ptr<Holder>> holders_;
};

}  // namespace sennit::gpu
