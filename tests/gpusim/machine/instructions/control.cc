// Branches, calls and the ends of threads.
#include "gpusim/machine/execute/grid.h"
#include "gpusim/machine/instructions/instruction_set.h"

namespace gpusim {
namespace {

void copy_local(Warp& warp, Mask lanes, uint32_t to, Extent from) {
  for_lanes(lanes, [&](unsigned lane) {
    std::byte* const local = warp.local + lane * warp.local_stride;
    std::memcpy(local + to, local + from.offset, from.bytes);
  });
}

// Sends each group of lanes with the same value to `go`.
template <class T, class F>
void for_values(const T* values, Mask lanes, F go) {
  while (lanes != 0) {
    const T value = values[first_lane(lanes)];
    const Mask same = lanes & lanes_where([&](unsigned lane) { return values[lane] == value; });
    lanes &= ~same;
    go(value, same);
  }
}

void run_indexed_branch(Warp& warp, const Instruction& instruction, Mask lanes) {
  const std::vector<uint32_t>& targets = warp.program->branch_tables[instruction.immediate];
  for_values(warp.in<uint32_t>(instruction.operands[0]), lanes, [&](uint32_t index, Mask same) {
    if (index >= targets.size())
      throw Violation{Fault::kIllegalInstruction, first_lane(same), "the index is beyond the list of targets."};
    warp.jump(same, targets[index]);
  });
}

void run_call(Warp& warp, const Instruction& instruction, Mask lanes) {
  const Program& program = *warp.program;
  const std::vector<Extent>& arguments = program.argument_lists[instruction.immediate];
  const uint32_t return_address = warp.pcs[first_lane(lanes)];
  for_values(warp.in<uint64_t>(instruction.operands[0]), lanes, [&](uint64_t address, Mask same) {
    const uint64_t index = address - kFirstFunctionAddress;
    const auto fits = [](Extent a, Extent b) { return a.bytes == b.bytes; };
    const Callee* const callee = index < program.callees.size() ? &program.callees[index] : nullptr;
    if (callee == nullptr || !callee->is_linked ||
        !std::equal(arguments.begin(), arguments.end(), callee->parameters.begin(), callee->parameters.end(), fits)) {
      throw Violation{Fault::kIllegalInstruction, first_lane(same),
                      "the target is not a function with these parameters."};
    }
    for (size_t i = 0; i < arguments.size(); ++i) copy_local(warp, same, callee->parameters[i].offset, arguments[i]);
    write_lanes(warp.out<uint32_t>(callee->return_address), same, [=](unsigned) { return return_address; });
    warp.jump(same, callee->entry);
  });
}

void take_result(Warp& warp, const Instruction& instruction, Mask lanes) {
  copy_local(warp, lanes, static_cast<uint32_t>(instruction.immediate), {0, instruction.detail<uint32_t>()});
}

void run_return(Warp& warp, const Instruction& instruction, Mask lanes) {
  const auto* const addresses = warp.in<uint32_t>(instruction.operands[0]);
  write_lanes(warp.pcs.data(), lanes, [=](unsigned lane) { return addresses[lane]; });
}

void run_exit(Warp& warp, const Instruction& /*instruction*/, Mask lanes) { warp.exit(lanes); }

void run_trap(Warp& /*warp*/, const Instruction& /*instruction*/, Mask lanes) {
  throw Violation{Fault::kTrap, first_lane(lanes), "the kernel trapped."};
}

// PTX lets a sleep be as short as nothing.
void run_sleep(Warp& warp, const Instruction& /*instruction*/, Mask /*lanes*/) { warp.spin.note_poll(0); }

Step& emit_departure(Builder& builder, Handler run, std::initializer_list<Value> operands) {
  builder.opcode().take("uni");
  Step& step = builder.emit(run, operands);
  step.instruction.flow = run != nullptr ? Flow::kSteer : Flow::kBranch;
  step.leaves = true;
  return step;
}

void decode_bra(Builder& builder) {
  builder.expect_operands(1);
  const int label = builder.label(builder.operand(0).name);
  emit_departure(builder, nullptr, {}).label = label;
}

void decode_brx(Builder& builder) {
  builder.opcode().need_one_of({"idx"});
  builder.expect_operands(2);
  const int table = builder.branch_table(builder.operand(1).name);
  Step& step = emit_departure(builder, run_indexed_branch, {builder.source(0, kB32)});
  step.instruction.immediate = step.table = table;
}

void decode_end(Builder& builder) {
  const std::string_view name = builder.opcode().name();
  builder.expect_operands(0);
  if (name == "ret" && !builder.function().is_kernel) {
    emit_departure(builder, run_return, {kReturnAddress});
  } else {
    emit_departure(builder, name == "ret" || name == "exit" ? run_exit : run_trap, {});
  }
}

std::vector<Extent> parameters_named(Builder& builder, const Operand& list) {
  std::vector<Extent> extents;
  for (const Operand& element : list.elements) {
    const std::optional<Symbol> symbol = builder.find(element.name);
    if (!symbol || symbol->kind != Symbol::kFrame) throw Unreadable("arguments and results must be .param variables");
    extents.push_back({symbol->index, symbol->count});
  }
  return extents;
}

// call (result), function, (arguments), prototype: all but the function are optional.
void decode_call(Builder& builder) {
  builder.opcode().take("uni");
  Linkage& linkage = builder.linkage();
  const size_t at = builder.operand(0).kind == Operand::kList ? 1 : 0;
  const std::vector<Extent> results = parameters_named(builder, builder.operand(0));
  const size_t list = linkage.program.argument_lists.size();
  linkage.program.argument_lists.push_back(
      at + 1 < builder.operand_count() ? parameters_named(builder, builder.operand(at + 1)) : std::vector<Extent>());
  builder.draft().argument_lists.push_back(list);

  const std::optional<Symbol> symbol = builder.find(builder.operand(at).name);
  const Function* const function =
      symbol && symbol->kind == Symbol::kFunction ? &linkage.source.functions[symbol->index] : nullptr;
  if (function != nullptr && !function->is_defined) {
    decode_system_call(builder, function->name, list);
  } else {
    const Value target = function != nullptr ? builder.constant(kFirstFunctionAddress + symbol->index, Width::kWide)
                                             : builder.source(at, kB64);
    if (function != nullptr) builder.draft().calls.push_back(symbol->index);
    builder.draft().calls_indirectly |= function == nullptr;
    Instruction& call = builder.emit(run_call, {target}).instruction;
    call.flow = Flow::kSteer;
    call.immediate = list;
  }
  for (const Extent result : results) {
    linkage.result_bytes = std::max(linkage.result_bytes, result.bytes);
    Step& step = builder.emit(take_result, {});
    step.instruction.immediate = result.offset;
    step.instruction.set_detail(result.bytes);
    step.adds_frame = true;
  }
}

void decode_nanosleep(Builder& builder) {
  builder.opcode().need_one_of({"u32"});
  builder.expect_operands(1);
  builder.emit(run_sleep, {builder.source(0, kB32)});
}

}  // namespace

void add_control(Decoders& table) {
  table["bra"] = decode_bra;
  table["brx"] = decode_brx;
  table["call"] = decode_call;
  table["ret"] = table["exit"] = table["trap"] = table["brkpt"] = decode_end;
  table["nanosleep"] = decode_nanosleep;
}

}  // namespace gpusim
