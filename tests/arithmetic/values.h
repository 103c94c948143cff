// Inputs for the kernels' tests.
#pragma once

#include <cstddef>
#include <vector>

#include "protocol/element.h"
#include "reference/reference.h"

namespace sennit::arithmetic_test {

using reference::Bits;
using Column = std::vector<Bits>;  // one source's elements
using Array = std::vector<std::byte>;

constexpr sennit_datatype datatype(Type type) { return static_cast<sennit_datatype>(type); }
Array pack(const Column& elements, Type type);

std::vector<Type> all_types();
std::vector<Type> types_of_size(size_t bytes);
std::vector<Op> ops_of(Type type);

// Every pattern of an 8- or 16-bit type.
Column all_patterns(Type type);
// With both signs: zero, the least and largest subnormals and normals, one and its neighbours, infinity, and quiet and
// signalling NaNs. As integers, they include the limits.
Column special_values(Type type);
// Two sources that hold every pair of an element of `left` and one of `right`.
std::vector<Column> all_pairs(const Column& left, const Column& right);

std::vector<Column> random_patterns(Type type, size_t sources, size_t count, uint64_t seed);
// Values whose folds stay informative however many there are: floats near ±1, which round at every step and so reveal
// the order, and integers that neither a product nor a bitwise operation soon drives to a constant.
std::vector<Column> telling_values(Type type, Op op, size_t sources, size_t count);

}  // namespace sennit::arithmetic_test
