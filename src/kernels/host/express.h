// The fast path for small calls: a one-shot plan whose messages are single chunks of one length, neither shared nor
// lent.
//
// It sends the same messages and does the same arithmetic as the executor, so ranks may mix the two. At anything out of
// the ordinary it stops before the Move concerned, and the executor takes over from there.
#pragma once

#include "kernels/host/arithmetic.h"
#include "protocol/plan.h"

namespace sennit::host {

struct SmallCall {
  const std::byte* input;
  std::byte* output;
  size_t input_stride;  // from block to block
  size_t output_stride;
  size_t bytes;        // of a block
  uint64_t signature;  // of its messages
  Kernel copy;
  Kernel fold;
  uint32_t divisor;
  uint32_t polls;  // as for Executor::advance
};

enum class Carrier { kOneCell, kCells, kSlot };

// Returns the first Move not done, or null.
template <Carrier carrier>
const BoundMove* run_express(Plan& plan, const SmallCall& call);

}  // namespace sennit::host
