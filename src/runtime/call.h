// A checked call, and how it starts to run.
#pragma once

#include "runtime/communicator.h"
#include "runtime/tracer.h"

namespace sennit {

struct Call {
  Communicator* comm = nullptr;
  CallShape shape;
  Binding binding;
  Algorithm algorithm{};
  Plan* plan = nullptr;   // null if the host has nothing to move
  uint64_t sequence = 0;  // a collective's number, from sign()
  void* cuda_stream = nullptr;
  uint64_t tag = 0;
  Tracer::Span span{};

  bool is_to_itself() const { return is_point_to_point(shape.collective) && shape.root == comm->rank; }
  // A communicator's collectives form one chain, and so do its sends to one peer, or its receives from one.
  int chain_number() const {
    return !is_point_to_point(shape.collective) ? 0 : 1 + 2 * shape.root + (shape.collective == Collective::kRecv);
  }
  size_t counted_bytes() const { return std::max(binding.input.total_bytes, binding.output.total_bytes); }

  [[gnu::always_inline]] void sign() {
    const RecordedCall recorded{shape.kind(), shape.bytes, tag};
    const size_t bytes = counted_bytes();
    if (is_point_to_point(shape.collective)) {
      comm->board.record_transfer(recorded, bytes);
    } else {
      sequence = comm->board.record(recorded, bytes);
      binding.signature = signature_of(sequence, shape) + signature_of_tag(tag);
    }
    comm->latest_algorithm = algorithm;
    comm->latest_was_on_gpu = shape.on_gpu;
    comm->executor.forget_protocols();
  }
  // Whether there is anything to run.
  bool start() {
    sign();
    if (plan == nullptr) return false;
    begin_span();
    host::Executor::start(*plan);
    return true;
  }

  void begin_span() {
    if (comm->tracer != nullptr) span = comm->tracer->begin(*this);
  }
  void end_span(bool has_failed) const {
    if (comm->tracer != nullptr) comm->tracer->end(*this, has_failed);
  }
};

}  // namespace sennit
