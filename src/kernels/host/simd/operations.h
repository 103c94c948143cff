// The operations, on one vector of any lanes. A NaN result may have any bits: encoding makes it canonical.
#pragma once

#include <type_traits>

#include "kernels/host/simd/vectors.h"

HWY_BEFORE_NAMESPACE();
namespace sennit::host::SENNIT_INSTRUCTION_SET {

template <class V>
inline constexpr bool kHasFloatLanes = std::is_floating_point_v<hn::TFromV<V>>;

struct Sum {
  template <class V>
  HWY_INLINE V operator()(V a, V b) const {
    return hn::Add(a, b);
  }
};

struct Product {
  template <class V>
  HWY_INLINE V operator()(V a, V b) const {
    return hn::Mul(a, b);
  }

  // x86 multiplies no bytes. The low byte of a 16-bit product depends only on the low bytes of its factors.
  HWY_INLINE Bytes operator()(Bytes a, Bytes b) const {
    const auto low = splat<uint16_t>(0xff);
    const auto even = hn::Mul(as<uint16_t>(a), as<uint16_t>(b));
    const auto odd = hn::Mul(hn::ShiftRight<8>(as<uint16_t>(a)), hn::AndNot(low, as<uint16_t>(b)));
    return as<uint8_t>(hn::Or(hn::And(even, low), odd));
  }
};

// CPUs disagree on the minimum of NaN and of zeros. Where neither float is less, or-ing them keeps a NaN and prefers
// -0.
struct Minimum {
  template <class V>
  HWY_INLINE V operator()(V a, V b) const {
    if constexpr (kHasFloatLanes<V>) {
      return hn::Or(hn::IfThenZeroElse(hn::Lt(b, a), a), hn::IfThenZeroElse(hn::Lt(a, b), b));
    } else {
      return hn::Min(a, b);
    }
  }
};

struct Maximum {
  template <class V>
  HWY_INLINE V operator()(V a, V b) const {
    if constexpr (kHasFloatLanes<V>) {
      return hn::Neg(Minimum()(hn::Neg(a), hn::Neg(b)));
    } else {
      return hn::Max(a, b);
    }
  }
};

struct BitAnd {
  HWY_INLINE Bytes operator()(Bytes a, Bytes b) const { return hn::And(a, b); }
};

struct BitOr {
  HWY_INLINE Bytes operator()(Bytes a, Bytes b) const { return hn::Or(a, b); }
};

struct BitXor {
  HWY_INLINE Bytes operator()(Bytes a, Bytes b) const { return hn::Xor(a, b); }
};

}  // namespace sennit::host::SENNIT_INSTRUCTION_SET
HWY_AFTER_NAMESPACE();
