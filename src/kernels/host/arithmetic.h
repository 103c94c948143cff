// The host's arithmetic: folds, scaling and copies over plain arrays, in the best instruction set that the CPU has.
// docs/arithmetic.md defines the results. They are the same bits in every instruction set and at every alignment.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "protocol/element.h"

namespace sennit::host {

// Arrays need only their element's alignment, and nothing outside them is read or written. A destination may be
// exactly one of the sources; no other overlap is allowed.
struct Operands {
  const std::byte* const* sources;
  std::byte* const* destinations;
  uint32_t source_count;       // at least 1
  uint32_t destination_count;  // at least 1
  size_t bytes;                // of each array
  // A fold of Op::kAvg divides its result by this. Partial sums pass 1.
  uint32_t divisor = 1;
  // Write the first destination past the caches. The kernel fences those stores before it returns.
  bool streaming = false;
};

using Kernel = void (*)(const Operands&);
// destination[i] = source[i] * *scalar, all of one type, rounded once.
using ScaleKernel = void (*)(const std::byte* source, std::byte* destination, size_t bytes, const void* scalar);
// `count` elements, from one array to another that it does not overlap.
using ConvertKernel = void (*)(const std::byte* source, std::byte* destination, size_t count);

struct Kernels {
  const char* instruction_set;
  // Every destination receives the one source.
  Kernel copy;
  // Every destination receives the fold of the sources, as a pairwise tree in which n sources split after the largest
  // power of two below n. Null for a bitwise operation on floats. Op::kPremulSum is a sum: scale the inputs first.
  Kernel fold[kTypeCount][kOpCount];
  ScaleKernel scale[kTypeCount];
  // To float32, and back as a fold would round. Null but for narrow floats.
  ConvertKernel widen[kTypeCount];
  ConvertKernel round[kTypeCount];
};

// The instruction sets that this CPU runs, best first. Never empty.
std::span<const Kernels* const> supported_kernels();

}  // namespace sennit::host
