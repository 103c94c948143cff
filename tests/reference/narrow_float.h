// A 16- or 8-bit float format as a table of its values, so that rounding is a search for the nearest.
#pragma once

#include <vector>

#include "reference/reference.h"

namespace sennit::reference {

class NarrowFloat {
 public:
  // Null for the other types.
  static const NarrowFloat* of(sennit_datatype type);

  double decode(Bits bits) const;
  Bits encode(double value) const;

 private:
  struct Format {
    int exponent_bits;
    int fraction_bits;
    Bits largest;  // finite
    Bits nan;
    bool has_infinity;  // as the pattern after `largest`
    bool saturates;
  };

  explicit NarrowFloat(const Format& format);
  Bits nearest(double magnitude) const;

  Format format_;
  Bits sign_;
  // By pattern, ascending. The last is what would follow `largest` if the format went on: to round to it is to
  // overflow.
  std::vector<double> magnitudes_;
};

}  // namespace sennit::reference
