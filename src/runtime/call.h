// A checked call, and how it starts to run.
#pragma once

#include "runtime/communicator.h"

namespace sennit {

struct Call {
  Communicator* comm = nullptr;
  CallShape shape;
  Binding binding;
  Algorithm algorithm{};
  Plan* plan = nullptr;   // null if there is nothing to move
  uint64_t sequence = 0;  // set as a collective starts

  // Gives the call its number and signature. Whether there is anything to run.
  bool start() {
    if (!is_point_to_point(shape.collective)) {
      sequence = comm->board.record({shape.kind(), shape.bytes});
      binding.signature = signature_of(sequence, shape);
    }
    comm->latest_algorithm = algorithm;
    comm->executor.forget_protocols();
    if (plan != nullptr) host::Executor::start(*plan);
    return plan != nullptr;
  }
};

}  // namespace sennit
