// Inputs whose results are known exactly, for any type, operation and rank count.
//
// Values depend on the rank and the position. For floats they are chosen so that every partial result, in any order,
// is representable in the element type itself, so an algorithm may round at every hop. That limits how many ranks can
// take part at one position; the others hold a neutral value there, and the roles change from position to position.
// This shares no code with the library's arithmetic, which it checks.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "protocol/element.h"

namespace sennit::command {

class Pattern {
 public:
  // Positions repeat with this period. It is prime, so that data misplaced by a chunk or a block does not match.
  static constexpr size_t kPeriod = 4093;
  using Period = std::vector<std::byte>;

  // Without an operation, the inputs are arbitrary bits.
  Pattern(Type type, std::optional<Op> op, int ranks) : type_(type), op_(op), ranks_(ranks) {}

  Period input(int rank) const;
  Period reduction() const;

  // Single elements, as their bits. The scalar is that of a pre-multiplied sum.
  uint64_t input_at(int rank, size_t position) const;
  uint64_t reduction_at(size_t position) const;
  uint64_t scalar(int rank) const;

 private:
  uint64_t truncated(uint64_t bits) const { return bits & (~uint64_t{0} >> (64 - 8 * size_of(type_))); }
  // The rank's place among the `active` consecutive ranks that take part at this position, if it is one of them.
  std::optional<int> role(int rank, size_t position, int64_t active) const;

  uint64_t integer_input(Op op, int rank, size_t position) const;
  uint64_t integer_result(Op op, size_t position) const;
  // After the multiplication, in a pre-multiplied sum.
  double float_term(Op op, int rank, size_t position) const;
  double float_result(Op op, size_t position) const;

  Type type_;
  std::optional<Op> op_;
  int ranks_;
};

}  // namespace sennit::command
