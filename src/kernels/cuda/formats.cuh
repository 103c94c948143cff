// Element formats. Each turns a Word of packed elements into kLanes Values to compute with, and back.
// docs/arithmetic.md defines the results.
#pragma once

#include <type_traits>

#include "kernels/cuda/ptx.cuh"

namespace sennit::gpu {

// Serves the signed type too. A Value's bits above the element's are meaningless after a sum or a product.
template <int kBits>
struct Integer {
  using Word = std::conditional_t<kBits == 64, uint64_t, uint32_t>;
  using Value = Word;
  static constexpr int kLanes = sizeof(Word) * 8 / kBits;
  static constexpr Word kSign = Word{1} << (kBits - 1), kMask = kSign | (kSign - 1);

  static SENNIT_DEVICE void widen(Word word, Value (&values)[kLanes]) {
#pragma unroll
    for (int i = 0; i < kLanes; ++i) values[i] = word >> i * kBits & kMask;
  }
  static SENNIT_DEVICE Word narrow(const Value (&values)[kLanes]) {
    Word word = 0;
#pragma unroll
    for (int i = 0; i < kLanes; ++i) word |= (values[i] & kMask) << i * kBits;
    return word;
  }
};

struct Float64 {
  using Word = uint64_t;
  using Value = double;
  static constexpr int kLanes = 1;

  static SENNIT_DEVICE void widen(Word word, Value (&values)[1]) {
    values[0] = __longlong_as_double(static_cast<long long>(word));
  }
  static SENNIT_DEVICE Word narrow(const Value (&values)[1]) {
    return isnan(values[0]) ? 0x7ff8000000000000 : __double_as_longlong(values[0]);
  }
};

struct Float32 {
  using Word = uint32_t;
  using Value = float;
  static constexpr int kLanes = 1;

  static SENNIT_DEVICE void widen(Word word, Value (&values)[1]) { values[0] = __uint_as_float(word); }
  static SENNIT_DEVICE Word narrow(const Value (&values)[1]) {
    return isnan(values[0]) ? 0x7fc00000 : __float_as_uint(values[0]);
  }
};

// `Pairs` converts two elements at a time, the first in the low bits; its results for NaN are replaced.
template <class Pairs, int kBits, uint32_t kNan>
struct NarrowFloat {
  using Word = uint32_t;
  using Value = float;
  static constexpr int kLanes = 32 / kBits;

  static SENNIT_DEVICE void widen(Word word, Value (&values)[kLanes]) {
#pragma unroll
    for (int i = 0; i < kLanes; i += 2) Pairs::widen(word >> i * kBits, values[i], values[i + 1]);
  }
  static SENNIT_DEVICE Word narrow(const Value (&values)[kLanes]) {
    constexpr Word kMask = (1U << kBits) - 1;
    Word word = 0;
#pragma unroll
    for (int i = 0; i < kLanes; i += 2) word |= Pairs::narrow(values[i], values[i + 1]) << i * kBits;
#pragma unroll
    for (int i = 0; i < kLanes; ++i) {
      if (isnan(values[i])) word = (word & ~(kMask << i * kBits)) | kNan << i * kBits;
    }
    return word;
  }
};

// Drops the low bits of a magnitude, to nearest even.
SENNIT_DEVICE uint32_t round_off(uint32_t bits, int dropped) {
  return (bits + (1U << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped;
}

struct Float16Pairs {
  static SENNIT_DEVICE void widen(uint32_t pair, float& low, float& high) {
    asm("{.reg .b16 l, h; mov.b32 {l, h}, %2; cvt.f32.f16 %0, l; cvt.f32.f16 %1, h;}"
        : "=f"(low), "=f"(high)
        : "r"(pair));
  }
  static SENNIT_DEVICE uint32_t narrow(float low, float high) {
    uint32_t pair;
#if __CUDA_ARCH__ >= 800
    asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(low), "f"(high));
#else
    asm("{.reg .b16 l, h; cvt.rn.f16.f32 l, %1; cvt.rn.f16.f32 h, %2; mov.b32 %0, {l, h};}"
        : "=r"(pair)
        : "f"(low), "f"(high));
#endif
    return pair;
  }
};

struct Bfloat16Pairs {
  static SENNIT_DEVICE void widen(uint32_t pair, float& low, float& high) {
    low = __uint_as_float(pair << 16);
    high = __uint_as_float(pair & 0xffff0000);
  }
  static SENNIT_DEVICE uint32_t narrow(float low, float high) {
#if __CUDA_ARCH__ >= 800
    uint32_t pair;
    asm("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(low), "f"(high));
    return pair;
#else
    return round_off(__float_as_uint(low), 16) | round_off(__float_as_uint(high), 16) << 16;
#endif
  }
};

// Saturating, for GPUs that have no instruction for it.
template <int kFractionBits, int kBias>
SENNIT_DEVICE uint32_t to_float8(float value, float largest) {
  const float magnitude = fminf(fabsf(value), largest);
  const uint32_t bits = __float_as_uint(magnitude);
  // Adding this leaves a subnormal's fraction, rounded, in the sum's low bits.
  constexpr uint32_t kShifter = (127 + 24 - kBias - kFractionBits) << 23;
  const uint32_t code = bits < (127 + 1 - kBias) << 23
                            ? __float_as_uint(magnitude + __uint_as_float(kShifter)) - kShifter
                            : round_off(bits, 23 - kFractionBits) - ((127 - kBias) << kFractionBits);
  return (__float_as_uint(value) >> 24 & 0x80) | code;
}

// Each byte at the top of a half word.
SENNIT_DEVICE uint32_t spread_bytes(uint32_t pair) { return (pair & 0xff) << 8 | (pair & 0xff00) << 16; }

struct E5M2Pairs {
  static SENNIT_DEVICE void widen(uint32_t pair, float& low, float& high) {
    Float16Pairs::widen(spread_bytes(pair), low, high);
  }
  static SENNIT_DEVICE uint32_t narrow(float low, float high) {
#if __CUDA_ARCH__ >= 890
    uint16_t pair;
    asm("cvt.rn.satfinite.e5m2x2.f32 %0, %2, %1;" : "=h"(pair) : "f"(low), "f"(high));
#else
    const uint32_t pair = to_float8<2, 15>(low, 57344) | to_float8<2, 15>(high, 57344) << 8;
#endif
    // Infinity's code follows the largest.
    return pair + (isinf(low) ? 0x1 : 0) + (isinf(high) ? 0x100 : 0);
  }
};

struct E4M3Pairs {
  static SENNIT_DEVICE void widen(uint32_t pair, float& low, float& high) {
#if __CUDA_ARCH__ >= 890
    uint32_t halves;
    asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(halves) : "h"(static_cast<uint16_t>(pair)));
    Float16Pairs::widen(halves, low, high);
#else
    // With one more exponent bit each is a float16, 256 times too small. That bit is set for NaN.
    const uint32_t spread = spread_bytes(pair), magnitudes = (spread & 0x7f007f00) >> 1;
    Float16Pairs::widen((spread & 0x80008000) | magnitudes | ((magnitudes + 0x00800080) & 0x40004000), low, high);
    low *= 256;
    high *= 256;
#endif
  }
  static SENNIT_DEVICE uint32_t narrow(float low, float high) {
#if __CUDA_ARCH__ >= 890
    uint16_t pair;
    asm("cvt.rn.satfinite.e4m3x2.f32 %0, %2, %1;" : "=h"(pair) : "f"(low), "f"(high));
    return pair;
#else
    return to_float8<3, 7>(low, 448) | to_float8<3, 7>(high, 448) << 8;
#endif
  }
};

using Float16 = NarrowFloat<Float16Pairs, 16, 0x7e00>;
using Bfloat16 = NarrowFloat<Bfloat16Pairs, 16, 0x7fc0>;
using Float8E5M2 = NarrowFloat<E5M2Pairs, 8, 0x7e>;
using Float8E4M3 = NarrowFloat<E4M3Pairs, 8, 0x7f>;

}  // namespace sennit::gpu
