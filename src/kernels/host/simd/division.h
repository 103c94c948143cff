// The last step of a fold: nothing, or an average's division.
#pragma once

#include <type_traits>

#include "kernels/host/simd/vectors.h"

HWY_BEFORE_NAMESPACE();
namespace sennit::host::SENNIT_INSTRUCTION_SET {

struct Undivided {
  HWY_INLINE explicit Undivided(uint32_t /*divisor*/) {}

  template <class V>
  HWY_INLINE V operator()(V x) const {
    return x;
  }
};

// The divisor is at least 2. No instruction set divides integer vectors, but a float that holds the dividend exactly
// never rounds a quotient up to the next whole number, so truncating it is exact.
template <class T>
class Divided {
 public:
  HWY_INLINE explicit Divided(uint32_t divisor) : divisor_(divisor) {}

  HWY_INLINE Vector<T> operator()(Vector<T> x) const {
    if constexpr (std::is_floating_point_v<T>) {
      return hn::Div(x, splat(static_cast<T>(divisor_)));
    } else if constexpr (sizeof(T) <= 2) {
      return as<T>(divide_fields<0>(as<Word>(x)));
    } else if constexpr (sizeof(T) == 4) {
      const HalfTag half;
      const auto words = as<int32_t>(x);
      return as<T>(hn::Combine(Tag<int32_t>(), divide_words(hn::UpperHalf(half, words)),
                               divide_words(hn::LowerHalf(half, words))));
    } else {
      return divide_one_by_one(x);
    }
  }

 private:
  using Word = std::conditional_t<std::is_signed_v<T>, int32_t, uint32_t>;
  using HalfTag = hn::Half<Tag<int32_t>>;
  static constexpr int kBits = 8 * sizeof(T);

  // In float32: the elements of each 32-bit lane, from bit kLow up.
  template <int kLow>
  HWY_INLINE Vector<uint32_t> divide_fields(Vector<Word> words) const {
    const auto field = as<int32_t>(hn::ShiftRight<32 - kBits>(hn::ShiftLeft<32 - kBits - kLow>(words)));
    const Floats exact = hn::Div(hn::ConvertTo(Tag<float>(), field), splat(static_cast<float>(divisor_)));
    const auto quotient = as<uint32_t>(hn::ConvertTo(Tag<int32_t>(), exact));
    const auto placed = hn::ShiftLeft<kLow>(hn::And(quotient, splat<uint32_t>((1 << kBits) - 1)));
    if constexpr (kLow + kBits < 32) {
      return hn::Or(placed, divide_fields<kLow + kBits>(words));
    } else {
      return placed;
    }
  }

  // In float64. Only signed words convert, and even an unsigned quotient fits one.
  HWY_INLINE hn::Vec<HalfTag> divide_words(hn::Vec<HalfTag> words) const {
    Vector<double> x = hn::PromoteTo(Tag<double>(), words);
    if constexpr (std::is_unsigned_v<T>) x = hn::Add(x, hn::IfThenElseZero(hn::Lt(x, splat(0.0)), splat(0x1p32)));
    return hn::DemoteTo(HalfTag(), hn::Div(x, splat(static_cast<double>(divisor_))));
  }

  // No float holds 64 bits.
  HWY_INLINE Vector<T> divide_one_by_one(Vector<T> x) const {
    T lanes[kVectorBytes / sizeof(T)];
    hn::StoreU(x, Tag<T>(), lanes);
    for (T& lane : lanes) lane /= static_cast<T>(divisor_);
    return hn::LoadU(Tag<T>(), lanes);
  }

  uint32_t divisor_;
};

}  // namespace sennit::host::SENNIT_INSTRUCTION_SET
HWY_AFTER_NAMESPACE();
