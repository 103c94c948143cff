// The arithmetic of docs/arithmetic.md, one element at a time, sharing no code with the library.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "sennit/sennit.h"

namespace sennit::reference {

// An element's bits, zero-extended.
using Bits = uint64_t;

size_t size_of(sennit_datatype type);
bool is_float(sennit_datatype type);

Bits load(const void* array, size_t index, sennit_datatype type);
void store(void* array, size_t index, sennit_datatype type, Bits bits);

// Floats round to nearest even; integers must be in range, except that negative values wrap.
Bits encode(double value, sennit_datatype type);
double decode(Bits bits, sennit_datatype type);

// The result of a built-in operation over one element from each rank, in the pairwise order, rounded once.
Bits reduce(std::span<const Bits> contributions, sennit_datatype type, sennit_op op);
// A rank's contribution to a pre-multiplied sum.
Bits scale(Bits element, Bits scalar, sennit_datatype type);

}  // namespace sennit::reference
