// A format widens stored bytes to the lanes that it accumulates in, and rounds those back:
//
//   Lane, kElementBytes, kStepBytes
//   decode(bytes)   exact; the elements may come out in any order that encode undoes
//   encode(value)   rounds to nearest even, and gives every NaN the canonical bits
#pragma once

#include <type_traits>

#include "kernels/host/simd/vectors.h"

HWY_BEFORE_NAMESPACE();
namespace sennit::host::SENNIT_INSTRUCTION_SET {

HWY_INLINE Floats canonical(Floats x) {
  return hn::IfThenElse(hn::IsNaN(x), as<float>(splat<uint32_t>(0x7fc00000)), x);
}

HWY_INLINE Vector<double> canonical(Vector<double> x) {
  return hn::IfThenElse(hn::IsNaN(x), as<double>(splat<uint64_t>(0x7ff8000000000000)), x);
}

// Integers, float32 and float64 accumulate as they are stored.
template <class T>
struct Native {
  using Lane = T;
  static constexpr size_t kElementBytes = sizeof(T);
  static constexpr size_t kStepBytes = kLineBytes;

  struct Decode {
    HWY_INLINE Vector<T> operator()(Bytes bytes) const { return as<T>(bytes); }
  };

  struct Encode {
    HWY_INLINE Bytes operator()(Vector<T> x) const {
      if constexpr (std::is_floating_point_v<T>) x = canonical(x);
      return as<uint8_t>(x);
    }
  };

  template <class Stored>
  static HWY_INLINE auto decode(Stored bytes) {
    return each(Decode(), bytes);
  }

  template <class Value>
  static HWY_INLINE auto encode(Value value) {
    return each(Encode(), value);
  }
};

// One vector of narrow floats widens to enough work for a step.
template <size_t kBytes>
struct Narrow {
  using Lane = float;
  static constexpr size_t kElementBytes = kBytes;
  static constexpr size_t kStepBytes = kVectorBytes;
};

// Adds what makes the lanes round to nearest even once their low kBits are dropped.
template <int kBits, class V>
HWY_INLINE V bias_for_rounding(V x) {
  using T = hn::TFromV<V>;
  const V odd = hn::And(hn::ShiftRight<kBits>(x), splat<T>(1));
  return hn::Add(hn::Add(x, splat<T>((1 << (kBits - 1)) - 1)), odd);
}

// Moves the lower and the upper half of every lane to the top of a lane of its own, and back. No data crosses lanes.
template <class T>
struct Halves {
  static constexpr int kBits = 4 * sizeof(T);
  static constexpr T kUpper = static_cast<T>(~uint64_t{0} << kBits);

  static HWY_INLINE Two<Vector<T>> split(Bytes bytes) {
    return {hn::ShiftLeft<kBits>(as<T>(bytes)), hn::And(as<T>(bytes), splat(kUpper))};
  }

  static HWY_INLINE Bytes join(Vector<T> lower, Vector<T> upper) {
    return as<uint8_t>(hn::Or(hn::ShiftRight<kBits>(lower), hn::And(upper, splat(kUpper))));
  }
};

}  // namespace sennit::host::SENNIT_INSTRUCTION_SET
HWY_AFTER_NAMESPACE();
