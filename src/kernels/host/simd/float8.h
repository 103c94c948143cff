// The 8-bit float formats, by way of float16: E5M2 is its upper byte, and E4M3 / 256 is its bits 15 and 13 to 7.
#pragma once

#include <limits>

#include "kernels/host/simd/float16.h"

HWY_BEFORE_NAMESPACE();
namespace sennit::host::SENNIT_INSTRUCTION_SET {

// Keeps six significant bits and sets the last if any more were set. A float16 holds those exactly wherever an 8-bit
// float would not round to zero, and they round to four bits or fewer as the original would: no double rounding.
HWY_INLINE Floats round_to_odd(Floats x) {
  const auto dropped = splat<uint32_t>((1 << 18) - 1);
  const auto sticky = hn::Add(hn::And(as<uint32_t>(x), dropped), dropped);
  return as<float>(hn::AndNot(dropped, hn::Or(as<uint32_t>(x), sticky)));
}

// A variant converts between Floats and 16-bit lanes that hold an element in their upper byte.
template <class Variant>
struct Float8 : Narrow<1> {
  static HWY_INLINE Two<Two<Floats>> decode(Bytes bytes) {
    auto halves = Halves<uint16_t>::split(bytes);
    return {Variant::widen(halves.first), Variant::widen(halves.second)};
  }

  static HWY_INLINE Bytes encode(Two<Two<Floats>> x) {
    return Halves<uint16_t>::join(Variant::round(x.first), Variant::round(x.second));
  }
};

struct E5M2 {
  static HWY_INLINE Two<Floats> widen(Vector<uint16_t> top) { return Float16::decode(as<uint8_t>(top)); }

  static HWY_INLINE Vector<uint16_t> round(Two<Floats> x) {
    return bias_for_rounding<8>(as<uint16_t>(Float16::encode({prepare(x.first), prepare(x.second)})));
  }

 private:
  static HWY_INLINE Floats prepare(Floats x) {
    const Floats largest = splat(57344.0F);
    const Floats infinity = splat(std::numeric_limits<float>::infinity());
    const auto saturates = hn::And(hn::Gt(hn::Abs(x), largest), hn::Lt(hn::Abs(x), infinity));
    return round_to_odd(hn::IfThenElse(saturates, hn::CopySignToAbs(largest, x), x));
  }
};

struct E4M3 {
  static HWY_INLINE Two<Floats> widen(Vector<uint16_t> top) {
    const auto magnitude = hn::ShiftRight<1>(hn::AndNot(splat(kSign), top));
    const auto number = hn::Or(magnitude, hn::And(top, splat(kSign)));
    const auto nan = hn::VecFromMask(Tag<uint16_t>(), hn::Eq(magnitude, splat<uint16_t>(kNanAsFloat16)));
    Two<Floats> x = Float16::decode(as<uint8_t>(hn::Or(number, nan)));
    return {hn::Mul(x.first, splat(kScale)), hn::Mul(x.second, splat(kScale))};
  }

  static HWY_INLINE Vector<uint16_t> round(Two<Floats> x) {
    const auto bits = as<uint16_t>(Float16::encode({prepare(x.first), prepare(x.second)}));
    // After saturation only NaN is larger.
    const auto magnitude = hn::Min(as<int16_t>(hn::AndNot(splat(kSign), bits)), splat(kNanAsFloat16));
    return hn::Or(bias_for_rounding<8>(hn::ShiftLeft<1>(as<uint16_t>(magnitude))), hn::And(bits, splat(kSign)));
  }

 private:
  static constexpr uint16_t kSign = 0x8000;
  static constexpr int16_t kNanAsFloat16 = 0x7f << 7;
  static constexpr float kScale = 256;

  static HWY_INLINE Floats prepare(Floats x) {
    const Floats largest = splat(448.0F);
    const Floats saturated = hn::IfThenElse(hn::Gt(hn::Abs(x), largest), hn::CopySignToAbs(largest, x), x);
    return round_to_odd(hn::Mul(saturated, splat(1 / kScale)));
  }
};

}  // namespace sennit::host::SENNIT_INSTRUCTION_SET
HWY_AFTER_NAMESPACE();
