#include "reference/narrow_float.h"

#include <algorithm>
#include <cmath>

namespace sennit::reference {

const NarrowFloat* NarrowFloat::of(sennit_datatype type) {
  // clang-format off
  //                                  exponent, fraction, largest, NaN, infinity, saturates
  static const NarrowFloat kFloat16 ({5,        10,       0x7bff,  0x7e00, true,  false});
  static const NarrowFloat kBfloat16({8,        7,        0x7f7f,  0x7fc0, true,  false});
  static const NarrowFloat kE5M2    ({5,        2,        0x7b,    0x7e,   true,  true});
  static const NarrowFloat kE4M3    ({4,        3,        0x7e,    0x7f,   false, true});
  // clang-format on
  switch (type) {
    case SENNIT_FLOAT16:
      return &kFloat16;
    case SENNIT_BFLOAT16:
      return &kBfloat16;
    case SENNIT_FLOAT8_E5M2:
      return &kE5M2;
    case SENNIT_FLOAT8_E4M3:
      return &kE4M3;
    default:
      return nullptr;
  }
}

NarrowFloat::NarrowFloat(const Format& format)
    : format_(format), sign_(Bits{1} << (format.exponent_bits + format.fraction_bits)) {
  const int bias = (1 << (format.exponent_bits - 1)) - 1;
  const Bits steps = Bits{1} << format.fraction_bits;
  for (Bits bits = 0; bits <= format.largest + 1; ++bits) {
    const int exponent = static_cast<int>(bits / steps);
    const double fraction = static_cast<double>(bits % steps) / static_cast<double>(steps);
    magnitudes_.push_back(exponent == 0 ? std::ldexp(fraction, 1 - bias) : std::ldexp(1 + fraction, exponent - bias));
  }
}

double NarrowFloat::decode(Bits bits) const {
  const Bits magnitude = bits % sign_;
  const double sign = (bits & sign_) != 0 ? -1 : 1;
  if (magnitude <= format_.largest) return sign * magnitudes_[magnitude];
  if (magnitude == format_.largest + 1 && format_.has_infinity) return sign * INFINITY;
  return NAN;
}

Bits NarrowFloat::encode(double value) const {
  if (std::isnan(value)) return format_.nan;
  const Bits sign = std::signbit(value) ? sign_ : 0;
  if (std::isinf(value) && format_.has_infinity) return sign | (format_.largest + 1);
  const Bits magnitude = nearest(std::fabs(value));
  return sign | (format_.saturates ? std::min(magnitude, format_.largest) : magnitude);
}

Bits NarrowFloat::nearest(double magnitude) const {
  if (magnitude >= magnitudes_.back()) return format_.largest + 1;
  const Bits above = std::upper_bound(magnitudes_.begin(), magnitudes_.end(), magnitude) - magnitudes_.begin();
  const Bits below = above - 1;
  const double middle = (magnitudes_[below] + magnitudes_[above]) / 2;
  if (magnitude == middle) return below % 2 == 0 ? below : above;
  return magnitude < middle ? below : above;
}

}  // namespace sennit::reference
