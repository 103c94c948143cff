// The 16-bit float formats. Highway 1.0.3 truncates to bfloat16, and its software float16 has no infinity or NaN.
#pragma once

#include "kernels/host/simd/formats.h"
#include "kernels/host/simd/places.h"

HWY_BEFORE_NAMESPACE();
namespace sennit::host::SENNIT_INSTRUCTION_SET {

// The upper half of a float32.
struct Bfloat16 : Narrow<2> {
  static constexpr bool kDecodesAlternately = true;  // the even elements, and then the odd ones

  static HWY_INLINE Two<Floats> decode(Bytes bytes) {
    auto halves = Halves<uint32_t>::split(bytes);
    return {as<float>(halves.first), as<float>(halves.second)};
  }

  // Rounds all of a vector at once: up if the dropped half is above a tie, or is one and the kept half is odd.
  static HWY_INLINE Bytes encode(Two<Floats> x) {
    const auto even = as<uint32_t>(canonical(x.first)), odd = as<uint32_t>(canonical(x.second));
    const auto kept = hn::OddEven(as<uint16_t>(odd), as<uint16_t>(hn::ShiftRight<16>(even)));
    const auto dropped = hn::OddEven(as<uint16_t>(hn::ShiftLeft<16>(odd)), as<uint16_t>(even));
    const auto is_even = hn::AndNot(kept, splat<uint16_t>(1));
    return as<uint8_t>(hn::Add(kept, hn::ShiftRight<15>(hn::SaturatedSub(dropped, is_even))));
  }
};

#if HWY_TARGET != HWY_SSSE3

// By the CPU's conversions, which turn the canonical float32 NaN into the canonical float16 one.
struct Float16 : Narrow<2> {
  static constexpr bool kDecodesAlternately = false;

  static HWY_INLINE Two<Floats> decode(Bytes bytes) {
    return {widen(hn::LowerHalf(HalfTag(), bytes)), widen(hn::UpperHalf(HalfTag(), bytes))};
  }

  // Converting straight from memory takes some CPUs half as long.
  static HWY_INLINE Two<Floats> decode_at(Whole<kVectorBytes> place, const std::byte* array) {
    const uint8_t* from = lanes_at(array + place.offset);
    return {widen(hn::LoadU(HalfTag(), from)), widen(hn::LoadU(HalfTag(), from + kVectorBytes / 2))};
  }

  static HWY_INLINE Bytes encode(Two<Floats> x) { return hn::Combine(Tag<uint8_t>(), round(x.second), round(x.first)); }

 private:
  using HalfTag = hn::Half<Tag<uint8_t>>;
  using Float16Tag = hn::Rebind<hwy::float16_t, Tag<float>>;

  static HWY_INLINE Floats widen(hn::Vec<HalfTag> bytes) {
    return hn::PromoteTo(Tag<float>(), hn::BitCast(Float16Tag(), bytes));
  }

  static HWY_INLINE hn::Vec<HalfTag> round(Floats x) {
    return hn::BitCast(HalfTag(), hn::DemoteTo(Float16Tag(), canonical(x)));
  }
};

#else

struct Float16 : Narrow<2> {
  static constexpr bool kDecodesAlternately = true;

  static HWY_INLINE Two<Floats> decode(Bytes bytes) {
    auto halves = Halves<uint32_t>::split(bytes);
    return {widen(halves.first), widen(halves.second)};
  }

  static HWY_INLINE Bytes encode(Two<Floats> x) { return Halves<uint32_t>::join(round(x.first), round(x.second)); }

 private:
  static constexpr uint32_t kSign = 0x80000000;
  static constexpr uint32_t kExponent = 0x7f800000;
  static constexpr int kDroppedBits = 13;

  // With its fields moved to a float32's places, a number is too small by the difference of the exponent biases.
  static HWY_INLINE Floats widen(Vector<uint32_t> top) {
    const auto fields = hn::ShiftRight<3>(hn::AndNot(splat(kSign), top));
    const Floats magnitude = hn::Mul(as<float>(fields), splat(0x1p112F));
    const Floats special = hn::IfThenElseZero(hn::Ge(magnitude, splat(0x1p16F)), as<float>(splat(kExponent)));
    return hn::Or(hn::Or(magnitude, special), as<float>(hn::And(top, splat(kSign))));
  }

  // Adding a power of two whose last place is the result's makes the CPU round, and leaves the significand in the low
  // bits of the sum. Its leading one, absent from subnormals, then completes the exponent field.
  static HWY_INLINE Vector<uint32_t> round(Floats x) {
    const Floats smallest_normal = splat(0x1p-14F);
    const Floats magnitude = hn::Min(hn::Abs(x), splat(0x1p16F));  // which encodes as infinity
    const Floats binade = hn::Max(hn::And(magnitude, as<float>(splat(kExponent))), smallest_normal);
    const Floats anchor = hn::Mul(binade, splat<float>(1 << kDroppedBits));
    const auto significand = hn::Sub(as<uint32_t>(hn::Add(magnitude, anchor)), as<uint32_t>(anchor));
    const auto exponent = hn::ShiftRight<kDroppedBits>(hn::Sub(as<uint32_t>(binade), as<uint32_t>(smallest_normal)));
    const auto top = hn::Or(hn::ShiftLeft<16>(hn::Add(exponent, significand)), hn::And(as<uint32_t>(x), splat(kSign)));
    return hn::IfThenElse(hn::RebindMask(Tag<uint32_t>(), hn::IsNaN(x)), splat<uint32_t>(0x7e000000), top);
  }
};

#endif

}  // namespace sennit::host::SENNIT_INSTRUCTION_SET
HWY_AFTER_NAMESPACE();
