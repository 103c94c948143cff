// Decodes a kernel and all that it calls, and joins them into one program.
#include <algorithm>

#include "gpusim/machine/decode/builder.h"

namespace gpusim {
namespace {

constexpr size_t kFrameAlignment = 32;

struct Unit {
  Draft draft;
  FlowGraph graph;
  Allocation allocation;
  uint32_t first_register = 0;
  uint32_t first_local = 0;
  enum { kUnsorted, kSorting, kSorted } state = kUnsorted;
};

class Linker {
 public:
  explicit Linker(Linkage& linkage) : linkage_(linkage), program_(linkage.program) {}

  void link(size_t kernel) {
    decode_all(kernel);
    sort_callees_first(units_.at(kernel));
    place_frames();
    program_.dynamic_shared_offset =
        static_cast<uint32_t>(round_up(program_.static_shared_bytes, linkage_.dynamic_alignment));
    program_.callees.resize(linkage_.source.functions.size());
    size_t most_steps = 0;
    for (const Unit* unit : sorted_) most_steps += unit->draft.steps.size() + unit->graph.blocks.size();
    program_.code.reserve(most_steps);
    // Callees come first, so lanes that are in a call catch up with those that passed it by.
    for (const Unit* unit : sorted_) append(*unit);
    program_.entry = program_.callees[kernel].entry;
    program_.callees[kernel].is_linked = false;
    const Unit& main = units_.at(kernel);
    for (const Extent unset : main.allocation.unset) {
      program_.unset_registers.push_back({main.first_register + unset.offset, unset.bytes});
    }
  }

 private:
  // Of a call through a pointer: any function whose address is taken.
  std::vector<size_t> possible_targets() const {
    std::vector<size_t> targets = linkage_.source.functions_in_tables;
    targets.insert(targets.end(), linkage_.functions_with_addresses.begin(), linkage_.functions_with_addresses.end());
    std::erase_if(targets, [&](size_t index) {
      return linkage_.source.functions[index].is_kernel || !linkage_.source.functions[index].is_defined;
    });
    return targets;
  }

  void decode_all(size_t kernel) {
    bool calls_indirectly = false;
    for (std::vector<size_t> wanted{kernel}; !wanted.empty();) {
      const size_t function = wanted.back();
      wanted.pop_back();
      if (units_.contains(function)) continue;
      Unit& unit = units_[function];
      unit.draft = Builder(linkage_, function).build();
      unit.graph = analyse_flow(unit.draft, program_);
      unit.allocation = allocate_registers(unit.draft, unit.graph);
      wanted.insert(wanted.end(), unit.draft.calls.begin(), unit.draft.calls.end());
      calls_indirectly |= unit.draft.calls_indirectly;
      if (!calls_indirectly) continue;
      for (const size_t target : possible_targets()) wanted.push_back(target);
    }
    for (auto& [function, unit] : units_) {
      if (!unit.draft.calls_indirectly) continue;
      for (const size_t target : possible_targets()) unit.draft.calls.push_back(target);
    }
  }

  void sort_callees_first(Unit& unit) {
    if (unit.state == Unit::kSorted) return;
    if (unit.state == Unit::kSorting) {
      throw Unreadable(quoted(linkage_.source.functions[unit.draft.function].name) +
                       " may recurse, which is unsupported");
    }
    unit.state = Unit::kSorting;
    for (const size_t callee : unit.draft.calls) sort_callees_first(units_.at(callee));
    unit.state = Unit::kSorted;
    sorted_.push_back(&unit);
  }

  void place_frames() {
    sorted_.back()->first_register = sizeof(Chunk);  // after kAlwaysTrue
    sorted_.back()->first_local = static_cast<uint32_t>(round_up(linkage_.result_bytes, kFrameAlignment));
    for (size_t i = sorted_.size(); i-- > 0;) {
      const Unit& unit = *sorted_[i];
      const uint32_t registers = unit.first_register + unit.allocation.bytes;
      const uint32_t locals = unit.first_local + unit.draft.local_bytes;
      for (const size_t function : unit.draft.calls) {
        Unit& callee = units_.at(function);
        callee.first_register = std::max(callee.first_register, registers);
        callee.first_local = std::max(callee.first_local, static_cast<uint32_t>(round_up(locals, kFrameAlignment)));
      }
      program_.register_bytes = std::max(program_.register_bytes, registers);
      program_.local_bytes = std::max(program_.local_bytes, locals);
    }
  }

  static Place place_of(const Unit& unit, Value value) {
    return value.is_register() ? unit.first_register + unit.allocation.offsets[value.id] : value.id;
  }

  void append(const Unit& unit, const Step& step) {
    Instruction& instruction = program_.code.emplace_back(step.instruction);
    program_.text.push_back(step.text);
    instruction.guard = place_of(unit, step.guard);
    for (size_t i = 0; i < step.operands.size(); ++i) instruction.operands[i] = place_of(unit, step.operands[i]);
    if (step.adds_frame) instruction.immediate += unit.first_local;
    if (step.adds_dynamic) instruction.immediate += program_.dynamic_shared_offset;
    if (step.label >= 0) instruction.immediate = unit.graph.block_of_step[unit.draft.labels[step.label]];
  }

  void append(const Unit& unit) {
    const auto& [blocks, block_of_step, order] = unit.graph;
    const auto entry = static_cast<uint32_t>(program_.code.size());
    std::vector<uint32_t> address(blocks.size());
    for (size_t i = 0; i < order.size(); ++i) {
      const BasicBlock& block = blocks[order[i]];
      address[order[i]] = static_cast<uint32_t>(program_.code.size());
      for (uint32_t step = block.begin; step < block.end; ++step) append(unit, unit.draft.steps[step]);
      const Step& last = unit.draft.steps[block.end - 1];
      const size_t following = i + 1 < order.size() ? order[i + 1] : blocks.size();
      if (last.falls_through() && following != order[i] + 1) {
        program_.code.push_back({.immediate = order[i] + 1, .flow = Flow::kBranch});
        program_.text.push_back(last.text);
      } else if (!last.falls_through() && last.label >= 0 && program_.code.back().immediate == following) {
        program_.code.pop_back();
        program_.text.pop_back();
      }
    }
    for (Instruction& instruction : std::span(program_.code).subspan(entry)) {
      if (instruction.flow == Flow::kBranch) instruction.immediate = address[instruction.immediate];
    }
    for (const size_t table : unit.draft.tables) {
      for (uint32_t& target : program_.branch_tables[table]) target = address[block_of_step[unit.draft.labels[target]]];
    }
    for (const size_t list : unit.draft.argument_lists) {
      for (Extent& argument : program_.argument_lists[list]) argument.offset += unit.first_local;
    }
    Callee& callee = program_.callees[unit.draft.function];
    callee = {true, entry, place_of(unit, kReturnAddress), unit.draft.parameters};
    for (Extent& parameter : callee.parameters) parameter.offset += unit.first_local;
  }

  Linkage& linkage_;
  Program& program_;
  std::map<size_t, Unit> units_;
  std::vector<Unit*> sorted_;
};

}  // namespace

std::vector<Parameter> lay_out_parameters(const Function& kernel) {
  std::vector<Parameter> layout;
  size_t end = 0;
  for (const Declaration& parameter : kernel.parameters) {
    layout.push_back({round_up(end, parameter.alignment), parameter.bytes});
    end = layout.back().offset + parameter.bytes;
  }
  return layout;
}

Program decode_kernel(const Source& source, const Function& kernel, std::span<const size_t> weakened_sites) {
  Program program;
  program.source = &source;
  program.name = kernel.name;
  Linkage linkage{source, program, weakened_sites};
  Linker(linkage).link(source.function_named.at(kernel.name));
  return program;
}

std::string Program::describe(uint32_t pc) const {
  return quoted(tidy(text[pc])) + " (PTX line " + std::to_string(source->line_of(text[pc])) + ")";
}

}  // namespace gpusim
