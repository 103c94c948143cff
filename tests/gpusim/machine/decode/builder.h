// What the decoders of instructions work with: the statement at hand, the names in scope, and the steps so far.
#pragma once

#include <map>
#include <unordered_map>

#include "gpusim/machine/decode/draft.h"
#include "gpusim/machine/ptx/statement.h"

namespace gpusim {

// Shared by the functions of one kernel.
struct Linkage {
  const Source& source;
  Program& program;
  std::span<const size_t> weakened_sites;
  std::array<std::unordered_map<uint64_t, Place>, 3> constants{};  // by Width
  std::map<const char*, uint32_t> shared_offsets{};                // by the name in the declaration
  std::vector<size_t> functions_with_addresses{};
  size_t dynamic_alignment = 16;
  uint32_t result_bytes = 0;  // every function leaves its result at the start of local memory
};

struct Symbol {
  enum Kind : uint8_t { kRegister, kFrame, kResult, kKernelParameter, kShared, kDynamicShared, kVariable, kFunction };
  std::string_view name;
  Kind kind = kRegister;
  Width width = Width::kNarrow;
  uint32_t index = 0;  // first register, offset or position, by kind
  uint32_t count = 0;  // of numbered registers, or of bytes
  Space space = Space::kRegister;
};

// A handler, and the types of its result and sources.
struct Operation {
  Handler run = nullptr;
  uint8_t count = 0;
  std::array<Type, 5> types{};
};

class Builder {
 public:
  Builder(Linkage& linkage, size_t function);
  Draft build();

  Opcode& opcode() { return statement_.opcode; }
  size_t operand_count() const { return statement_.operands.size(); }
  void expect_operands(size_t count) const;
  const Operand& operand(size_t index) const;
  const Function& function() const { return linkage_.source.functions[draft_.function]; }
  Linkage& linkage() { return linkage_; }
  Draft& draft() { return draft_; }

  std::optional<Symbol> find(std::string_view name);
  // With `may_be_wider`, a 64-bit register will do for a narrow type.
  Value source(const Operand& operand, Type type, bool may_be_wider = false);
  Value target(std::string_view name, Type type, bool may_be_wider = false);
  Value target(const Operand& operand, Type type, bool may_be_wider = false);
  Value source(size_t index, Type type) { return source(operand(index), type); }
  Value target(size_t index, Type type) { return target(operand(index), type); }
  Value constant(uint64_t bits, Width width);
  Value temporary(Width width);  // lasts for this statement
  int label(std::string_view name);
  int branch_table(std::string_view name);

  // Steps take the statement's guard. The reference holds until the next one is made.
  Step& emit(Handler run, std::initializer_list<Value> operands);
  // On the statement's own operands.
  void emit(const Operation& operation);
  // Into a temporary.
  Value compute(const Operation& operation, std::initializer_list<Value> sources);

  // Counts one way to weaken the statement, and says whether to apply it.
  bool weaken(std::string_view how);

 private:
  struct Braces {
    size_t id, symbols;
    uint32_t local_bytes;
  };
  struct LabelUse {
    std::string_view name;
    size_t braces;
  };

  void declare_signature();
  void declare(const Declaration& declaration);
  uint32_t place_in_frame(const Declaration& declaration);
  Symbol place_in_shared(const Declaration& declaration);
  void read_item(Tokens& tokens);
  void read_directive(Tokens& tokens);
  void read_label(Tokens& tokens, std::string_view name);
  void decode_statement();
  void resolve_labels();

  Linkage& linkage_;
  Draft draft_;
  Statement statement_;
  Value guard_;
  std::vector<Symbol> symbols_;
  std::vector<Braces> open_{{0, 0, 0}};
  uint32_t frame_peak_ = 0;
  std::vector<size_t> enclosing_{0};  // by Braces::id
  std::map<std::pair<size_t, std::string_view>, uint32_t> label_steps_;
  std::vector<LabelUse> label_uses_;
  std::map<std::string_view, std::vector<uint32_t>> branch_tables_;
};

// The instruction set, in instructions/. Decoders throw Unreadable.
using Decoder = void (*)(Builder&);
using Decoders = std::unordered_map<std::string_view, Decoder>;
const Decoders& decoders();
// Steps that compute an operand.
std::optional<Value> special_register(Builder& builder, std::string_view name, Width width);
Value address_of(Builder& builder, const Symbol& symbol, uint64_t offset, Width width);
Value negation(Builder& builder, Value predicate);

}  // namespace gpusim
