#include "reference/reference.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <stdexcept>
#include <string>

#include "reference/narrow_float.h"

namespace sennit::reference {
namespace {

static_assert(std::endian::native == std::endian::little, "load and store copy the low bytes");

bool is_signed_integer(sennit_datatype type) {
  return type == SENNIT_INT8 || type == SENNIT_INT16 || type == SENNIT_INT32 || type == SENNIT_INT64;
}

int unused_bits(sennit_datatype type) { return 64 - 8 * static_cast<int>(size_of(type)); }
Bits wrap(Bits bits, sennit_datatype type) { return bits & (~Bits{0} >> unused_bits(type)); }
int64_t as_signed(Bits bits, sennit_datatype type) {
  return static_cast<int64_t>(bits << unused_bits(type)) >> unused_bits(type);
}

Bits combine_integers(Bits a, Bits b, sennit_datatype type, sennit_op op) {
  const bool a_is_less = is_signed_integer(type) ? as_signed(a, type) < as_signed(b, type) : a < b;
  if (op == SENNIT_SUM || op == SENNIT_AVG) return wrap(a + b, type);
  if (op == SENNIT_PROD) return wrap(a * b, type);
  if (op == SENNIT_MIN) return a_is_less ? a : b;
  if (op == SENNIT_MAX) return a_is_less ? b : a;
  if (op == SENNIT_BAND) return a & b;
  if (op == SENNIT_BOR) return a | b;
  if (op == SENNIT_BXOR) return a ^ b;
  throw std::invalid_argument("reference: no integer operation " + std::to_string(op));
}

Bits reduce_integers(std::span<const Bits> contributions, sennit_datatype type, sennit_op op) {
  Bits result = contributions[0];
  for (Bits next : contributions.subspan(1)) result = combine_integers(result, next, type, op);
  if (op != SENNIT_AVG) return result;
  if (!is_signed_integer(type)) return result / contributions.size();
  return wrap(static_cast<Bits>(as_signed(result, type) / std::ssize(contributions)), type);
}

template <class Accumulator>
Accumulator combine_floats(Accumulator a, Accumulator b, sennit_op op) {
  if (op == SENNIT_SUM || op == SENNIT_AVG) return a + b;
  if (op == SENNIT_PROD) return a * b;
  if (op != SENNIT_MIN && op != SENNIT_MAX) {
    throw std::invalid_argument("reference: no float operation " + std::to_string(op));
  }
  if (std::isnan(a) || std::isnan(b)) return NAN;
  const bool a_is_less = a < b || (a == b && std::signbit(a));
  return a_is_less == (op == SENNIT_MIN) ? a : b;
}

template <class Accumulator>
Accumulator fold_pairwise(std::span<const Bits> contributions, sennit_datatype type, sennit_op op) {
  if (contributions.size() == 1) return static_cast<Accumulator>(decode(contributions[0], type));
  size_t split = 1;
  while (2 * split < contributions.size()) split *= 2;
  return combine_floats(fold_pairwise<Accumulator>(contributions.first(split), type, op),
                        fold_pairwise<Accumulator>(contributions.subspan(split), type, op), op);
}

template <class Accumulator>
Bits reduce_floats(std::span<const Bits> contributions, sennit_datatype type, sennit_op op) {
  auto result = fold_pairwise<Accumulator>(contributions, type, op);
  if (op == SENNIT_AVG) result /= static_cast<Accumulator>(contributions.size());
  return encode(result, type);
}

}  // namespace

size_t size_of(sennit_datatype type) {
  switch (type) {
    case SENNIT_INT8:
    case SENNIT_UINT8:
    case SENNIT_FLOAT8_E4M3:
    case SENNIT_FLOAT8_E5M2:
      return 1;
    case SENNIT_INT16:
    case SENNIT_UINT16:
    case SENNIT_FLOAT16:
    case SENNIT_BFLOAT16:
      return 2;
    case SENNIT_INT32:
    case SENNIT_UINT32:
    case SENNIT_FLOAT32:
      return 4;
    case SENNIT_INT64:
    case SENNIT_UINT64:
    case SENNIT_FLOAT64:
      return 8;
    default:
      throw std::invalid_argument("reference: no type " + std::to_string(type));
  }
}

bool is_float(sennit_datatype type) {
  return type == SENNIT_FLOAT64 || type == SENNIT_FLOAT32 || NarrowFloat::of(type) != nullptr;
}

Bits load(const void* array, size_t index, sennit_datatype type) {
  Bits bits = 0;
  std::memcpy(&bits, static_cast<const std::byte*>(array) + index * size_of(type), size_of(type));
  return bits;
}

void store(void* array, size_t index, sennit_datatype type, Bits bits) {
  std::memcpy(static_cast<std::byte*>(array) + index * size_of(type), &bits, size_of(type));
}

Bits encode(double value, sennit_datatype type) {
  if (type == SENNIT_FLOAT64) return std::isnan(value) ? 0x7ff8000000000000 : std::bit_cast<uint64_t>(value);
  if (type == SENNIT_FLOAT32)
    return std::isnan(value) ? 0x7fc00000 : std::bit_cast<uint32_t>(static_cast<float>(value));
  if (const NarrowFloat* format = NarrowFloat::of(type)) return format->encode(value);
  return wrap(value < 0 ? static_cast<Bits>(static_cast<int64_t>(value)) : static_cast<Bits>(value), type);
}

double decode(Bits bits, sennit_datatype type) {
  if (type == SENNIT_FLOAT64) return std::bit_cast<double>(bits);
  if (type == SENNIT_FLOAT32) return std::bit_cast<float>(static_cast<uint32_t>(bits));
  if (const NarrowFloat* format = NarrowFloat::of(type)) return format->decode(bits);
  return is_signed_integer(type) ? static_cast<double>(as_signed(bits, type)) : static_cast<double>(bits);
}

Bits reduce(std::span<const Bits> contributions, sennit_datatype type, sennit_op op) {
  if (contributions.empty()) throw std::invalid_argument("reference: nothing to reduce");
  if (!is_float(type)) return reduce_integers(contributions, type, op);
  if (type == SENNIT_FLOAT64) return reduce_floats<double>(contributions, type, op);
  return reduce_floats<float>(contributions, type, op);
}

Bits scale(Bits element, Bits scalar, sennit_datatype type) {
  // A double holds the product of two narrower floats exactly, so every type rounds once.
  return is_float(type) ? encode(decode(element, type) * decode(scalar, type), type) : wrap(element * scalar, type);
}

}  // namespace sennit::reference
