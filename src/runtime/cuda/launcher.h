// Numbers, connects and launches a group's CUDA calls.
#pragma once

#include "runtime/cuda/launch.h"

namespace sennit::gpu {

class Launcher {
 public:
  // The caller has entered the calls' communicators. A failure once the calls have their numbers fails them all.
  void run(std::span<const Chain> chains);

 private:
  std::vector<int> devices_;
  std::vector<Launch> launches_;  // for each device
};

}  // namespace sennit::gpu
