// Vectors at the ends of a buffer, or at addresses that are not multiples of 16. Only the bytes from `begin` to `end`
// of the vector at `address` are touched, in the widest units that all three allow.
#pragma once

#include "kernels/cuda/ptx.cuh"
#include "protocol/gpu/link_memory.h"

namespace sennit::gpu {

template <class Unit>
SENNIT_DEVICE Vector load_units(uint64_t address, uint32_t begin, uint32_t end) {
  Vector v{};
#pragma unroll
  for (uint32_t at = 0; at < kVectorBytes; at += sizeof(Unit)) {
    if (at >= begin && at < end) v.words[at / 4] |= uint32_t{*reinterpret_cast<Unit*>(address + at)} << at % 4 * 8;
  }
  return v;
}

template <class Unit>
SENNIT_DEVICE void store_units(uint64_t address, uint32_t begin, uint32_t end, const Vector& v) {
#pragma unroll
  for (uint32_t at = 0; at < kVectorBytes; at += sizeof(Unit)) {
    if (at >= begin && at < end) *reinterpret_cast<Unit*>(address + at) = v.words[at / 4] >> at % 4 * 8;
  }
}

// `end` may lie past the vector.
SENNIT_DEVICE uint32_t misalignment(uint64_t address, uint32_t begin, uint32_t end) {
  return (static_cast<uint32_t>(address) | begin | (end < kVectorBytes ? end : 0)) % kVectorBytes;
}

SENNIT_DEVICE_COLD Vector load_ragged(uint64_t address, uint32_t begin, uint32_t end) {
  const uint32_t odd = misalignment(address, begin, end);
  if (odd == 0) return load_vector(address);
  if (odd % 4 == 0) return load_units<uint32_t>(address, begin, end);
  return odd % 2 == 0 ? load_units<uint16_t>(address, begin, end) : load_units<uint8_t>(address, begin, end);
}

SENNIT_DEVICE_COLD void store_ragged(uint64_t address, uint32_t begin, uint32_t end, Vector v) {
  const uint32_t odd = misalignment(address, begin, end);
  if (odd == 0) return store_vector(address, v);
  if (odd % 4 == 0) return store_units<uint32_t>(address, begin, end, v);
  return odd % 2 == 0 ? store_units<uint16_t>(address, begin, end, v) : store_units<uint8_t>(address, begin, end, v);
}

}  // namespace sennit::gpu
