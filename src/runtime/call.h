// A checked call, and how it starts to run.
#pragma once

#include "runtime/communicator.h"

namespace sennit {

struct Call {
  Communicator* comm = nullptr;
  CallShape shape;
  Binding binding;
  Algorithm algorithm{};
  Plan* plan = nullptr;   // null if the host has nothing to move
  uint64_t sequence = 0;  // a collective's number, from sign()
  void* cuda_stream = nullptr;

  bool is_to_itself() const { return is_point_to_point(shape.collective) && shape.root == comm->rank; }

  [[gnu::always_inline]] void sign() {
    if (!is_point_to_point(shape.collective)) {
      sequence = comm->board.record({shape.kind(), shape.bytes});
      binding.signature = signature_of(sequence, shape);
    }
    comm->latest_algorithm = algorithm;
    comm->latest_was_on_gpu = shape.on_gpu;
    comm->executor.forget_protocols();
  }
  // Whether there is anything to run.
  bool start() {
    sign();
    if (plan != nullptr) host::Executor::start(*plan);
    return plan != nullptr;
  }
};

}  // namespace sennit
