// One PTX instruction as written.
#pragma once

#include <array>
#include <initializer_list>
#include <vector>

#include "gpusim/machine/ptx/tokens.h"
#include "gpusim/machine/ptx/type.h"

namespace gpusim {

struct Operand {
  enum Kind : uint8_t { kName, kNumber, kAddress, kList };
  Kind kind = kName;
  bool is_negated = false;
  std::string_view name;    // also the base of an address, if it has one
  std::string_view second;  // the q of `p|q`
  Number number;            // also the offset from a name
  std::vector<Operand> elements;
};

// A decoder takes the modifiers that it understands. Any that is left over makes the instruction unknown.
class Opcode {
 public:
  Opcode() = default;
  explicit Opcode(std::string_view spelling);

  std::string_view name() const { return name_; }
  bool take(std::string_view modifier);
  // The position in `choices` of the one that was present, or -1.
  int take_one_of(std::initializer_list<std::string_view> choices);
  int need_one_of(std::initializer_list<std::string_view> choices);
  void ignore_starting_with(std::string_view prefix);
  Type take_type();
  void check_all_taken() const;

 private:
  void remove(size_t index);

  std::string_view name_;
  std::array<std::string_view, 10> modifiers_;
  size_t count_ = 0;
};

struct Statement {
  std::string_view text;
  Operand guard;  // has no name if there is none
  Opcode opcode;
  std::vector<Operand> operands;
};

// Reads up to the semicolon.
void read_operands(Tokens& tokens, std::vector<Operand>& operands);

// On one line, for messages.
std::string tidy(std::string_view text);

}  // namespace gpusim
