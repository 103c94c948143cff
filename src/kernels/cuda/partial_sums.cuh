// Beats of narrow floats that begin or end with partial sums, which are float32. A thread takes four elements at a
// time. Only links between machines call for it, and they carry no packets.
#pragma once

#include "kernels/cuda/beat.cuh"
#include "kernels/cuda/ragged.cuh"

namespace sennit::gpu {

inline constexpr uint32_t kFloatsInVector = kVectorBytes / sizeof(float);

// Calls `use` with an object of a narrow type's format.
template <class Use>
SENNIT_DEVICE void with_narrow_format(Type type, const Use& use) {
  if (type == Type::kBfloat16) return use(Bfloat16{});
  if (type == Type::kFloat16) return use(Float16{});
  if (type == Type::kFloat8E4M3) return use(Float8E4M3{});
  use(Float8E5M2{});
}

// The vector's first four elements.
SENNIT_DEVICE Vector widen_four(Type type, const Vector& narrow) {
  Vector wide;
  with_narrow_format(type, [&](auto format) {
    using Format = decltype(format);
#pragma unroll
    for (uint32_t word = 0; word < kFloatsInVector / Format::kLanes; ++word) {
      float values[Format::kLanes];
      Format::widen(narrow.words[word], values);
#pragma unroll
      for (int i = 0; i < Format::kLanes; ++i) wide.words[word * Format::kLanes + i] = __float_as_uint(values[i]);
    }
  });
  return wide;
}

SENNIT_DEVICE Vector round_four(Type type, const Vector& wide) {
  Vector narrow{};
  with_narrow_format(type, [&](auto format) {
    using Format = decltype(format);
#pragma unroll
    for (uint32_t word = 0; word < kFloatsInVector / Format::kLanes; ++word) {
      float values[Format::kLanes];
#pragma unroll
      for (int i = 0; i < Format::kLanes; ++i) values[i] = __uint_as_float(wide.words[word * Format::kLanes + i]);
      narrow.words[word] = Format::narrow(values);
    }
  });
  return narrow;
}

// Elements 4 * `index` and on, of the beat's `elements`.
SENNIT_DEVICE_COLD void fold_four_partial_sums(const Beat& beat, uint32_t index, uint32_t elements) {
  const uint32_t first = index * kFloatsInVector, count = std::min(elements - first, uint32_t{kFloatsInVector});
  const auto width = [&](bool is_wide) -> uint32_t { return is_wide ? sizeof(float) : narrow_bytes_of(beat.type); };
  Vector result = fold_many<Float32>(beat.folding, [&](uint32_t source) {
    const uint32_t bytes = width(beat.partials.in);
    const Vector loaded = load_ragged(beat.port[source].address + first * bytes, 0, count * bytes);
    return beat.partials.in ? loaded : widen_four(beat.type, loaded);
  });
  if (!beat.partials.out) result = round_four(beat.type, result);
  const uint32_t bytes = width(beat.partials.out);
#pragma unroll 1
  for (uint32_t i = beat.sources; i < beat.ports; ++i) {
    store_ragged(beat.port[i].address + first * bytes, 0, count * bytes, result);
  }
}

SENNIT_DEVICE void fold_partial_sums(const Beat& beat, uint32_t mover, uint32_t movers) {
  const uint32_t elements = beat.port[0].bytes / narrow_bytes_of(beat.type);
#pragma unroll 1
  for (uint32_t index = mover; index * kFloatsInVector < elements; index += movers) {
    fold_four_partial_sums(beat, index, elements);
  }
}

}  // namespace sennit::gpu
