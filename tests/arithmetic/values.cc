#include "arithmetic/values.h"

#include <cmath>
#include <numeric>
#include <random>

namespace sennit::arithmetic_test {
namespace {

Bits all_ones(Type type) { return ~Bits{0} >> (64 - 8 * size_of(type)); }

Bits telling_value(Type type, Op op, size_t sources, std::mt19937_64& random) {
  if (is_float(type)) {
    const double exponent =
        std::uniform_real_distribution(-1.0, 1.0)(random) * (op == Op::kProd ? 1 / std::sqrt(sources) : 4);
    return reference::encode(std::exp2(exponent) * (random() % 2 == 0 ? 1 : -1), datatype(type));
  }
  const Bits bits = random() & all_ones(type);
  if (op == Op::kProd) return bits | 1;
  const bool is_neutral = random() % sources >= 2;
  if (op == Op::kBitAnd && is_neutral) return all_ones(type);
  return op == Op::kBitOr && is_neutral ? 0 : bits;
}

}  // namespace

Array pack(const Column& elements, Type type) {
  Array array(elements.size() * size_of(type));
  for (size_t i = 0; i < elements.size(); ++i) reference::store(array.data(), i, datatype(type), elements[i]);
  return array;
}

std::vector<Type> all_types() {
  std::vector<Type> types(kTypeCount);
  for (int i = 0; i < kTypeCount; ++i) types[i] = static_cast<Type>(i);
  return types;
}

std::vector<Type> types_of_size(size_t bytes) {
  std::vector<Type> types = all_types();
  std::erase_if(types, [&](Type type) { return size_of(type) != bytes; });
  return types;
}

std::vector<Op> ops_of(Type type) {
  std::vector<Op> ops;
  for (int i = 0; i < kOpCount; ++i) {
    if (!is_float(type) || !is_bitwise(static_cast<Op>(i))) ops.push_back(static_cast<Op>(i));
  }
  return ops;
}

Column all_patterns(Type type) {
  Column patterns(all_ones(type) + 1);
  std::iota(patterns.begin(), patterns.end(), 0);
  return patterns;
}

Column special_values(Type type) {
  const Bits largest = all_ones(type) / 2;
  Column centres = {1, largest / 2, largest - 1};
  if (is_float(type)) {
    const Bits one = reference::encode(1, datatype(type));
    const Bits binade = reference::encode(2, datatype(type)) - one;
    const Bits top_binade = largest + 1 - binade;
    const double half_a_place = 0.5 / static_cast<double>(binade);  // which ties when added to one
    centres.insert(centres.end(), {binade, one - binade, one, one + binade / 2, top_binade, top_binade + binade / 2,
                                   reference::encode(half_a_place, datatype(type))});
  } else {
    centres.insert(centres.end(), {largest / 3, Bits{1} << (4 * size_of(type))});
  }
  Column values;
  for (Bits centre : centres) {
    for (Bits value : {centre - 1, centre, centre + 1}) values.insert(values.end(), {value, value | (largest + 1)});
  }
  return values;
}

std::vector<Column> all_pairs(const Column& left, const Column& right) {
  std::vector<Column> sources(2);
  for (Bits element : right) {
    sources[0].insert(sources[0].end(), left.begin(), left.end());
    sources[1].insert(sources[1].end(), left.size(), element);
  }
  return sources;
}

std::vector<Column> random_patterns(Type type, size_t sources, size_t count, uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<Column> columns(sources, Column(count));
  for (Column& column : columns) {
    for (Bits& element : column) element = random() & all_ones(type);
  }
  return columns;
}

std::vector<Column> telling_values(Type type, Op op, size_t sources, size_t count) {
  std::mt19937_64 random(sources);
  std::vector<Column> columns(sources, Column(count));
  for (Column& column : columns) {
    for (Bits& element : column) element = telling_value(type, op, sources, random);
  }
  return columns;
}

}  // namespace sennit::arithmetic_test
