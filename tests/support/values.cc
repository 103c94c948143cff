#include "support/values.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace sennit::test {
namespace {

using reference::Bits;
using reference::encode;

Bits all_ones(sennit_datatype type) { return ~Bits{0} >> (64 - 8 * reference::size_of(type)); }
Bits sign_bit(sennit_datatype type) { return all_ones(type) / 2 + 1; }
Bits any_sign(Random& random, Bits bits, sennit_datatype type) {
  return random.one_in(2) ? bits : bits ^ sign_bit(type);
}

int fraction_bits(sennit_datatype type) {
  switch (type) {
    case SENNIT_FLOAT8_E5M2:
      return 2;
    case SENNIT_FLOAT8_E4M3:
      return 3;
    case SENNIT_BFLOAT16:
      return 7;
    case SENNIT_FLOAT16:
      return 10;
    case SENNIT_FLOAT32:
      return 23;
    default:
      return 52;
  }
}

// `turn` differs by rank and rotates with the index: where few ranks may stand out, each gets its turn.
double exact_term(Random& random, const Call& call, int ranks, size_t turn) {
  // The type holds every integer up to twice this budget, and scalars at most double a term.
  const size_t budget = size_t{1} << fraction_bits(call.type);
  if (turn >= budget) return 0;
  return static_cast<double>(1 + random.below(std::max<size_t>(1, budget / ranks)));
}

double exact_factor(size_t turn) {
  constexpr double kFactors[] = {3, 2, 0.5, 4, 0.25};
  return turn < std::size(kFactors) ? kFactors[turn] : 1;
}

Bits special(Random& random, sennit_datatype type, size_t turn) {
  if (turn >= 3) return sign_bit(type);  // -0, which leaves every sum alone
  const Bits infinity = type == SENNIT_FLOAT8_E4M3 ? all_ones(type) / 2 : encode(INFINITY, type);
  const Bits signalling_nan = infinity | 1;
  const Bits choices[] = {0, 0, 0, encode(1, type), infinity, infinity, signalling_nan, all_ones(type)};
  return any_sign(random, random.pick(choices), type);
}

Bits rounded(Random& random, sennit_datatype type) {
  const double mantissa = 1 + std::ldexp(static_cast<double>(random.next() >> 12), -52);
  return any_sign(random, encode(std::ldexp(mantissa, random.index(6) - 3), type), type);
}

Bits extreme(Random& random, sennit_datatype type, size_t index) {
  const Bits few_steps = random.below(Bits{2} << fraction_bits(type));
  const Bits largest = type == SENNIT_FLOAT8_E4M3 ? encode(448, type) : encode(INFINITY, type) - 1;
  return any_sign(random, index % 2 == 0 ? few_steps : largest - few_steps, type);
}

Bits element(Random& random, const Call& call, int ranks, int rank, size_t index) {
  const sennit_datatype type = call.type;
  if (!reduces(call.collective)) return random.next() & all_ones(type);
  // Odd factors keep a long product from wrapping to zero.
  if (!reference::is_float(type)) return (random.next() | (call.op == SENNIT_PROD ? 1 : 0)) & all_ones(type);
  const size_t turn = (rank + index) % ranks;
  if (call.values == Values::kSpecial) return special(random, type, turn);
  if (call.values == Values::kExtreme) return extreme(random, type, index);
  if (call.values == Values::kRounded || call.op == SENNIT_MIN || call.op == SENNIT_MAX) return rounded(random, type);
  const double value = call.op == SENNIT_PROD ? exact_factor(turn) : exact_term(random, call, ranks, turn);
  return any_sign(random, encode(value, type), type);
}

}  // namespace

Pattern contribution(const Call& call, int ranks, int rank, int block, size_t count) {
  Random random = Random(call.seed).branch(rank).branch(block);
  Pattern pattern(std::min(count, kPeriod));
  for (size_t index = 0; index < pattern.size(); ++index) pattern[index] = element(random, call, ranks, rank, index);
  return pattern;
}

Pattern reduction(const Call& call, int ranks, int block, size_t count) {
  std::vector<Pattern> inputs(ranks);
  for (int rank = 0; rank < ranks; ++rank) {
    inputs[rank] = contribution(call, ranks, rank, block, count);
    if (call.op != kPremulSum) continue;
    const Bits scalar = premul_scalar(call, rank);
    for (Bits& bits : inputs[rank]) bits = reference::scale(bits, scalar, call.type);
  }
  Pattern result(inputs[0].size());
  std::vector<Bits> column(ranks);
  for (size_t index = 0; index < result.size(); ++index) {
    for (int rank = 0; rank < ranks; ++rank) column[rank] = inputs[rank][index];
    result[index] = reference::reduce(column, call.type, call.op == kPremulSum ? SENNIT_SUM : call.op);
  }
  return result;
}

Bits premul_scalar(const Call& call, int rank) {
  Random random = Random(~call.seed).branch(rank);
  if (!reference::is_float(call.type)) return random.next() & all_ones(call.type);
  if (call.values == Values::kRounded || call.values == Values::kExtreme) return rounded(random, call.type);
  constexpr double kExactScalars[] = {2, -1, 1, -2};
  return encode(kExactScalars[(call.seed + rank) % 4], call.type);
}

void fill(std::byte* block, size_t count, sennit_datatype type, const Pattern& pattern) {
  for (size_t index = 0; index < pattern.size(); ++index) reference::store(block, index, type, pattern[index]);
  const size_t bytes = count * reference::size_of(type);
  for (size_t done = pattern.size() * reference::size_of(type); done < bytes; done *= 2) {
    std::memcpy(block + done, block, std::min(done, bytes - done));
  }
}

}  // namespace sennit::test
