// Floating-point formats, and rounding into them in software.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

#include "gpusim/machine/ptx/type.h"

namespace gpusim {

// In the order of the modifiers rn, rz, rm, rp, rna.
enum class Rounding : uint8_t { kNearest, kZero, kDown, kUp, kAway };

struct Layout {
  int exponent_bits, fraction_bits;
  bool has_infinity = true;

  constexpr int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  constexpr int bits() const { return 1 + exponent_bits + fraction_bits; }
  constexpr uint64_t sign() const { return uint64_t{1} << (bits() - 1); }
  constexpr uint64_t nan() const { return sign() - 1; }  // the one that GPUs make
  constexpr uint64_t infinity() const { return has_infinity ? sign() - (uint64_t{1} << fraction_bits) : nan(); }
  constexpr uint64_t largest() const { return infinity() - 1; }
};

// tf32 has 13 more bits of zeros in a register.
constexpr Layout layout_of(Format format) {
  constexpr Layout kLayouts[] = {{4, 3, false}, {5, 2}, {5, 10}, {8, 7}, {8, 10}, {8, 23}, {11, 52}};
  return kLayouts[static_cast<int>(format)];
}

struct Narrowing {
  Format format;
  Rounding rounding = Rounding::kNearest;
  bool stays_finite = false;
};

// The bits for significand * 2^exponent.
uint64_t encode(Narrowing how, bool is_negative, uint64_t significand, int exponent);
uint64_t encode(Narrowing how, double value);
double decode(Format format, uint64_t bits);

[[gnu::always_inline]] inline uint32_t choose(bool condition, uint32_t if_true, uint32_t if_false) {
  return if_false ^ ((if_true ^ if_false) & -uint32_t{condition});
}

// These two are the common cases again, without branches, so that they vectorise.

template <Format F>
[[gnu::always_inline]] inline uint32_t to_f32(uint32_t bits) {
  constexpr Layout kFrom = layout_of(F);
  if constexpr (F == Format::kBF16) return bits << 16;
  constexpr auto kSign = static_cast<uint32_t>(kFrom.sign()), kInfinity = static_cast<uint32_t>(kFrom.infinity());
  const uint32_t magnitude = bits & (kSign - 1), sign = (bits & kSign) << (32 - kFrom.bits());
  constexpr auto kUnit = std::bit_cast<float>(static_cast<uint32_t>(128 - kFrom.bias() - kFrom.fraction_bits) << 23);
  const auto tiny = std::bit_cast<uint32_t>(static_cast<float>(static_cast<int32_t>(magnitude)) * kUnit);
  const uint32_t normal = (magnitude << (23 - kFrom.fraction_bits)) + ((127 - kFrom.bias()) << 23);
  const uint32_t finite = choose(magnitude >> kFrom.fraction_bits == 0, tiny, normal);
  const uint32_t special = choose(kFrom.has_infinity && magnitude == kInfinity, sign | 0x7f80'0000, 0x7fff'ffff);
  return choose(magnitude >= kInfinity, special, sign | finite);
}

// To nearest. The 8-bit formats saturate.
template <Format F>
[[gnu::always_inline]] inline uint32_t from_f32(uint32_t bits) {
  constexpr Layout kTo = layout_of(F);
  constexpr uint32_t kDropped = 23 - kTo.fraction_bits, kRebias = (127 - kTo.bias()) << 23;
  constexpr auto kLimit = static_cast<uint32_t>(kTo.bits() == 8 ? kTo.largest() : kTo.infinity());
  const uint32_t magnitude = bits & 0x7fff'ffff;
  uint32_t result = (magnitude - kRebias + (1U << (kDropped - 1)) - 1 + (magnitude >> kDropped & 1)) >> kDropped;
  if constexpr (F != Format::kBF16) {
    // Adding a number whose last place is the smallest subnormal makes the host round.
    constexpr uint32_t kAnchor = kRebias + ((kDropped + 1) << 23);
    const uint32_t tiny =
        std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + std::bit_cast<float>(kAnchor)) - kAnchor;
    result = choose(magnitude < kRebias + (1U << 23), tiny, result);
  }
  result = choose(result < kLimit, result, kLimit) | (bits >> 31 << (kTo.bits() - 1));
  return choose(magnitude > 0x7f80'0000, static_cast<uint32_t>(kTo.nan()), result);
}

// min and max return the other operand for one NaN, unless they propagate. -0 is less than +0.
template <class T, bool IsMin, bool Propagates>
[[gnu::always_inline]] inline T extreme(T a, T b) {
  using Bits = std::conditional_t<sizeof(T) == 8, int64_t, int32_t>;
  constexpr auto kNan = static_cast<Bits>(layout_of(sizeof(T) == 8 ? Format::kF64 : Format::kF32).nan());
  const auto x = std::bit_cast<Bits>(a), y = std::bit_cast<Bits>(b);
  const auto rank = [](Bits bits) { return bits ^ (bits >> (8 * sizeof(T) - 1) & kNan); };
  const Bits a_is_nan = -Bits{std::isnan(a)}, b_is_nan = -Bits{std::isnan(b)};
  const Bits takes_a = (-Bits{(rank(x) < rank(y)) == IsMin} | b_is_nan) & ~a_is_nan;
  const Bits gives_nan = Propagates ? a_is_nan | b_is_nan : a_is_nan & b_is_nan;
  return std::bit_cast<T>((((x & takes_a) | (y & ~takes_a)) & ~gives_nan) | (kNan & gives_nan));
}

}  // namespace gpusim
