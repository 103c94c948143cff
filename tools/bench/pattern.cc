#include "bench/pattern.h"

#include <cstring>

#include "bench/number_format.h"

namespace sennit::command {
namespace {

static_assert(std::endian::native == std::endian::little, "an element is taken from the start of its 64 bits");

// With more, minima, maxima, ands and ors would tend to one value at every position.
constexpr int kRanksInSelection = 2;
// One integer and three factors of 2 or 1/2 stay within the normal range of float8 E4M3.
constexpr int kRanksInFloatProduct = 4;

uint64_t random_bits(int stream, size_t position) {
  uint64_t x = (static_cast<uint64_t>(stream + 2) << 32) + position;
  for (int round = 0; round < 3; ++round) x = (x ^ (x >> 31)) * 0x9e3779b97f4a7c15;
  return x ^ (x >> 32);
}

double float_scalar(int rank) {
  static constexpr double kScalars[] = {2, -1, 0.5};
  return kScalars[rank % 3];
}

template <typename BitsAt>
Pattern::Period make_period(Type type, BitsAt bits_at) {
  Pattern::Period period(Pattern::kPeriod * size_of(type));
  for (size_t position = 0; position < Pattern::kPeriod; ++position) {
    const uint64_t bits = bits_at(position);
    std::memcpy(&period[position * size_of(type)], &bits, size_of(type));
  }
  return period;
}

}  // namespace

Pattern::Period Pattern::input(int rank) const {
  return make_period(type_, [&](size_t position) { return input_at(rank, position); });
}

Pattern::Period Pattern::reduction() const {
  return make_period(type_, [&](size_t position) { return reduction_at(position); });
}

uint64_t Pattern::input_at(int rank, size_t position) const {
  if (!op_) return truncated(random_bits(rank, position));
  if (!is_float(type_)) return truncated(integer_input(*op_, rank, position));
  return encode_float(float_term(*op_, rank, position) / (op_ == Op::kPremulSum ? float_scalar(rank) : 1), type_);
}

uint64_t Pattern::reduction_at(size_t position) const {
  const Op op = op_.value_or(Op::kSum);
  return is_float(type_) ? encode_float(float_result(op, position), type_) : truncated(integer_result(op, position));
}

uint64_t Pattern::scalar(int rank) const {
  return is_float(type_) ? encode_float(float_scalar(rank), type_) : truncated(2 * static_cast<uint64_t>(rank) + 3);
}

std::optional<int> Pattern::role(int rank, size_t position, int64_t active) const {
  const auto place = static_cast<int>((random_bits(-1, position) % ranks_ + rank) % ranks_);
  return place < active ? std::optional(place) : std::nullopt;
}

uint64_t Pattern::integer_input(Op op, int rank, size_t position) const {
  const uint64_t random = random_bits(rank, position);
  if (op == Op::kProd) return random | 1;  // even factors would soon wrap to zero
  if (role(rank, position, kRanksInSelection)) return random;
  const uint64_t lowest = is_signed_integer(type_) ? uint64_t{1} << (bits_of(type_) - 1) : 0;
  if (op == Op::kMax) return lowest;
  if (op == Op::kMin) return ~lowest;
  if (op == Op::kBitAnd) return ~uint64_t{0};
  return op == Op::kBitOr ? 0 : random;
}

uint64_t Pattern::integer_result(Op op, size_t position) const {
  const bool is_signed = is_signed_integer(type_);
  const auto less = [&](uint64_t a, uint64_t b) {
    return is_signed ? static_cast<int64_t>(a) < static_cast<int64_t>(b) : a < b;
  };
  const auto term = [&](int rank) {
    return wrap_integer(integer_input(op, rank, position) * (op == Op::kPremulSum ? scalar(rank) : 1), type_);
  };
  uint64_t result = term(0);
  for (int rank = 1; rank < ranks_; ++rank) {
    const uint64_t next = term(rank);
    result = op == Op::kProd     ? result * next
             : op == Op::kMax    ? std::max(result, next, less)
             : op == Op::kMin    ? std::min(result, next, less)
             : op == Op::kBitAnd ? result & next
             : op == Op::kBitOr  ? result | next
             : op == Op::kBitXor ? result ^ next
                                 : result + next;
  }
  if (op != Op::kAvg) return result;
  result = wrap_integer(result, type_);
  return is_signed ? static_cast<uint64_t>(static_cast<int64_t>(result) / ranks_) : result / ranks_;
}

double Pattern::float_term(Op op, int rank, size_t position) const {
  const int64_t exact = int64_t{2} << fraction_bits(type_);  // the type holds every integer up to this
  const uint64_t random = random_bits(rank, position);
  const double sign = random & 1 ? -1 : 1;
  const auto integer_up_to = [&](int64_t limit) { return sign * static_cast<double>((random >> 1) % limit + 1); };

  if (op == Op::kProd) {
    const std::optional<int> place = role(rank, position, kRanksInFloatProduct);
    if (!place) return sign;
    return *place == 0 ? integer_up_to(exact) : sign * (random & 2 ? 2 : 0.5);
  }
  if (op == Op::kMax || op == Op::kMin) {
    if (role(rank, position, kRanksInSelection)) return integer_up_to(exact);
    return static_cast<double>(op == Op::kMax ? -exact : exact);
  }
  // Sums: the magnitudes add up to `exact` at most.
  const int64_t active = std::min<int64_t>(ranks_, exact / 2);
  return role(rank, position, active) ? integer_up_to(exact / active) : 0;
}

double Pattern::float_result(Op op, size_t position) const {
  double result = float_term(op, 0, position);
  for (int rank = 1; rank < ranks_; ++rank) {
    const double next = float_term(op, rank, position);
    result = op == Op::kProd  ? result * next
             : op == Op::kMax ? std::max(result, next)
             : op == Op::kMin ? std::min(result, next)
                              : result + next;
  }
  if (op != Op::kAvg) return result;
  // The one step that rounds. It comes last in every algorithm, in float32 for all types but float64.
  return type_ == Type::kFloat64 ? result / ranks_ : static_cast<float>(result) / static_cast<float>(ranks_);
}

}  // namespace sennit::command
