// How the element types hold numbers.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

#include "protocol/element.h"

namespace sennit::command {

constexpr int bits_of(Type type) { return 8 * static_cast<int>(size_of(type)); }

constexpr bool is_signed_integer(Type type) {
  return type == Type::kInt8 || type == Type::kInt16 || type == Type::kInt32 || type == Type::kInt64;
}

// Wraps to the integer type, then extends to 64 bits by the type's signedness.
constexpr uint64_t wrap_integer(uint64_t value, Type type) {
  const int spare = 64 - bits_of(type);
  const uint64_t top = value << spare;
  return is_signed_integer(type) ? static_cast<uint64_t>(static_cast<int64_t>(top) >> spare) : top >> spare;
}

// Of a float type, without the implied leading one.
constexpr int fraction_bits(Type type) {
  switch (type) {
    case Type::kFloat8E5M2:
      return 2;
    case Type::kFloat8E4M3:
      return 3;
    case Type::kBfloat16:
      return 7;
    case Type::kFloat16:
      return 10;
    case Type::kFloat32:
      return 23;
    default:
      return 52;
  }
}

// Rounds to nearest even. The value must be within the float type's finite range.
inline uint64_t encode_float(double value, Type type) {
  if (type == Type::kFloat64) return std::bit_cast<uint64_t>(value);
  const int fraction = fraction_bits(type);
  const int least_exponent = 2 - (1 << (bits_of(type) - fraction - 2));
  const int exponent = std::max(std::ilogb(value), least_exponent);
  // Adding the leading one into the exponent field makes subnormals, and a carry out of the fraction, come out right.
  const auto significand = static_cast<uint64_t>(std::nearbyint(std::ldexp(std::abs(value), fraction - exponent)));
  const uint64_t sign = std::signbit(value) ? uint64_t{1} << (bits_of(type) - 1) : 0;
  return sign | ((static_cast<uint64_t>(exponent - least_exponent) << fraction) + significand);
}

}  // namespace sennit::command
