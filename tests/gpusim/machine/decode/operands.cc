// Turns operands into values, and makes steps of them.
#include <algorithm>
#include <charconv>
#include <cstring>

#include "gpusim/machine/decode/builder.h"

namespace gpusim {
namespace {

// 12 for `%r12` among `%r<20>`.
std::optional<uint32_t> number_among(const Symbol& registers, std::string_view name) {
  if (!name.starts_with(registers.name)) return {};
  uint32_t number = 0;
  const char* const end = name.data() + name.size();
  const auto result = std::from_chars(name.data() + registers.name.size(), end, number);
  if (result.ec != std::errc() || result.ptr != end || number >= registers.count) return {};
  return number;
}

Value checked_register(const Symbol& symbol, Type type, bool may_be_wider) {
  const Width wanted = width_of(type);
  if (symbol.width != wanted && !(may_be_wider && wanted == Width::kNarrow && symbol.width == Width::kWide)) {
    throw Unreadable("a register has the wrong size");
  }
  return {Value::kRead, symbol.width, symbol.index};
}

}  // namespace

void Builder::expect_operands(size_t count) const {
  if (operand_count() != count) throw Unreadable("expected " + std::to_string(count) + " operands");
}

const Operand& Builder::operand(size_t index) const {
  if (index >= operand_count()) throw Unreadable("too few operands");
  return statement_.operands[index];
}

std::optional<Symbol> Builder::find(std::string_view name) {
  for (size_t i = symbols_.size(); i-- > 0;) {
    const Symbol& symbol = symbols_[i];
    if (symbol.kind != Symbol::kRegister || symbol.count == 0) {
      if (symbol.name == name) return symbol;
    } else if (const std::optional<uint32_t> number = number_among(symbol, name)) {
      return Symbol{name, Symbol::kRegister, symbol.width, symbol.index + *number};
    }
  }
  const Source& module = linkage_.source;
  if (const auto found = module.variable_named.find(name); found != module.variable_named.end()) {
    const ModuleVariable& variable = found->second;
    if (variable.declaration.space == Space::kShared) return place_in_shared(variable.declaration);
    if (variable.holds_addresses) throw Unreadable("variables initialised with addresses of variables are unsupported");
    return Symbol{name, Symbol::kVariable, {}, static_cast<uint32_t>(variable.index), 0, variable.declaration.space};
  }
  if (const auto found = module.function_named.find(name); found != module.function_named.end()) {
    return Symbol{name, Symbol::kFunction, {}, static_cast<uint32_t>(found->second)};
  }
  return {};
}

Value Builder::source(const Operand& operand, Type type, bool may_be_wider) {
  const Width width = width_of(type);
  if (operand.kind == Operand::kNumber) return constant(bits_of(operand.number, type), width);
  if (operand.kind != Operand::kName || !operand.second.empty()) throw Unreadable("expected a register or a number");
  const std::optional<Symbol> symbol = find(operand.name);
  if (symbol && symbol->kind == Symbol::kRegister) {
    if (operand.number.bits != 0 || (operand.is_negated && width != Width::kPredicate)) throw Unreadable("bad operand");
    const Value value = checked_register(*symbol, type, may_be_wider);
    return operand.is_negated ? negation(*this, value) : value;
  }
  if (width != Width::kPredicate) {
    if (symbol) return address_of(*this, *symbol, operand.number.bits, width);
    if (const std::optional<Value> value = special_register(*this, operand.name, width)) return *value;
  }
  throw Unreadable("unknown name " + quoted(operand.name));
}

Value Builder::target(std::string_view name, Type type, bool may_be_wider) {
  if (name == "_") return temporary(width_of(type));
  const std::optional<Symbol> symbol = find(name);
  if (!symbol || symbol->kind != Symbol::kRegister) throw Unreadable("unknown register " + quoted(name));
  return checked_register(*symbol, type, may_be_wider).written();
}

Value Builder::target(const Operand& operand, Type type, bool may_be_wider) {
  if (operand.kind != Operand::kName || !operand.second.empty()) throw Unreadable("expected a register");
  return target(operand.name, type, may_be_wider);
}

Value Builder::constant(uint64_t bits, Width width) {
  if (width == Width::kPredicate) bits = bits != 0 ? kAllLanes : 0;
  std::vector<Chunk>& pool = linkage_.program.constants;
  const size_t first = pool.size();
  const auto [entry, is_new] =
      linkage_.constants[static_cast<size_t>(width)].try_emplace(bits, first * sizeof(Chunk) + 1);
  if (is_new) {
    const uint64_t word = width == Width::kWide ? bits : bits << 32 | (bits & 0xffff'ffff);
    Chunk chunk;
    for (size_t at = 0; at < sizeof chunk; at += sizeof word) std::memcpy(chunk.bytes + at, &word, sizeof word);
    pool.resize(first + (register_bytes(width) + sizeof chunk - 1) / sizeof chunk, chunk);
  }
  return {Value::kConstant, width, entry->second};
}

Value Builder::temporary(Width width) {
  draft_.registers.push_back(width);
  return {Value::kWritten, width, static_cast<uint32_t>(draft_.registers.size() - 1), true};
}

Step& Builder::emit(Handler run, std::initializer_list<Value> operands) {
  Step& step = draft_.steps.emplace_back();
  step.instruction.run = run;
  step.instruction.guard_inversion = statement_.guard.is_negated ? kAllLanes : 0;
  step.guard = guard_;
  step.text = statement_.text;
  std::copy(operands.begin(), operands.end(), step.operands.begin());
  return step;
}

void Builder::emit(const Operation& operation) {
  expect_operands(operation.count);
  std::array<Value, 6> values{target(0, operation.types[0])};
  for (size_t i = 1; i < operation.count; ++i) values[i] = source(i, operation.types[i]);
  emit(operation.run, {}).operands = values;
}

Value Builder::compute(const Operation& operation, std::initializer_list<Value> sources) {
  const Value result = temporary(width_of(operation.types[0]));
  Step& step = emit(operation.run, {result});
  std::copy(sources.begin(), sources.end(), step.operands.begin() + 1);
  return result.read();
}

}  // namespace gpusim
