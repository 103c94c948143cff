#include "gpusim/machine/ptx/statement.h"

#include <algorithm>

namespace gpusim {
namespace {

Operand read_scalar(Tokens& tokens) {
  Operand operand;
  if (tokens.at_number()) {
    operand.kind = Operand::kNumber;
    operand.number = tokens.number();
    return operand;
  }
  operand.is_negated = tokens.accept("!");
  operand.name = tokens.name();
  if (tokens.accept("|")) {
    operand.second = tokens.name();
  } else if (tokens.accept("+") || tokens.peek() == "-") {
    operand.number = tokens.number();
  }
  return operand;
}

Operand read_operand(Tokens& tokens) {
  if (tokens.accept("[")) {
    Operand address = read_scalar(tokens);
    address.kind = Operand::kAddress;
    tokens.expect("]");
    return address;
  }
  const std::string_view closer = tokens.accept("{") ? "}" : tokens.accept("(") ? ")" : "";
  if (closer.empty()) return read_scalar(tokens);
  Operand list;
  list.kind = Operand::kList;
  if (tokens.accept(closer)) return list;
  do {
    list.elements.push_back(read_scalar(tokens));
  } while (tokens.accept(","));
  tokens.expect(closer);
  return list;
}

}  // namespace

void read_operands(Tokens& tokens, std::vector<Operand>& operands) {
  operands.clear();
  if (tokens.peek() == ";") return;
  do {
    operands.push_back(read_operand(tokens));
  } while (tokens.accept(","));
  if (tokens.peek() != ";") tokens.fail("`;`");
}

std::string tidy(std::string_view text) {
  std::string line;
  for (const char c : text.substr(0, 300)) {
    if (static_cast<unsigned char>(c) > ' ') {
      line += c;
    } else if (!line.empty() && line.back() != ' ') {
      line += ' ';
    }
  }
  if (line.ends_with(' ')) line.pop_back();
  return line;
}

Opcode::Opcode(std::string_view spelling) {
  size_t dot = spelling.find('.');
  name_ = spelling.substr(0, dot);
  while (dot != std::string_view::npos) {
    if (count_ == modifiers_.size()) throw Unreadable("too many modifiers");
    spelling.remove_prefix(dot + 1);
    dot = spelling.find('.');
    modifiers_[count_++] = spelling.substr(0, dot);
  }
}

void Opcode::remove(size_t index) {
  for (--count_; index < count_; ++index) modifiers_[index] = modifiers_[index + 1];
}

bool Opcode::take(std::string_view modifier) {
  for (size_t i = 0; i < count_; ++i) {
    if (modifiers_[i] != modifier) continue;
    remove(i);
    return true;
  }
  return false;
}

int Opcode::take_one_of(std::initializer_list<std::string_view> choices) {
  int position = 0;
  for (const std::string_view choice : choices) {
    if (take(choice)) return position;
    ++position;
  }
  return -1;
}

int Opcode::need_one_of(std::initializer_list<std::string_view> choices) {
  const int position = take_one_of(choices);
  if (position < 0) throw Unreadable("expected a modifier such as ." + std::string(*choices.begin()));
  return position;
}

void Opcode::ignore_starting_with(std::string_view prefix) {
  for (size_t i = count_; i-- > 0;) {
    if (modifiers_[i].starts_with(prefix)) remove(i);
  }
}

Type Opcode::take_type() {
  for (size_t i = 0; i < count_; ++i) {
    if (const std::optional<Type> type = type_named(modifiers_[i])) {
      remove(i);
      return *type;
    }
  }
  throw Unreadable("unknown or missing type");
}

void Opcode::check_all_taken() const {
  if (count_ != 0) throw Unreadable("unknown modifier ." + std::string(modifiers_[0]));
}

}  // namespace gpusim
