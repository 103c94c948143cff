// A function between decoding and linking: it has virtual registers and labels.
#pragma once

#include "gpusim/machine/decode/program.h"

namespace gpusim {

// A virtual register, or a constant.
struct Value {
  enum Kind : uint8_t { kNone, kRead, kWritten, kConstant };
  Kind kind = kNone;
  Width width = Width::kNarrow;
  uint32_t id = 0;  // for a constant, its Place
  bool is_temporary = false;

  bool is_register() const { return kind == kRead || kind == kWritten; }
  Value read() const { return {kind == kWritten ? kRead : kind, width, id, is_temporary}; }
  Value written() const { return {kWritten, width, id, is_temporary}; }
};

// The register that holds a function's return address.
inline constexpr Value kReturnAddress{Value::kRead, Width::kNarrow, 0};
// The carry of add.cc and its kin.
inline constexpr Value kCarry{Value::kRead, Width::kNarrow, 1};

struct Step {
  Instruction instruction;
  std::array<Value, 6> operands;
  Value guard;
  std::string_view text;
  int label = -1;             // of a branch
  int table = -1;             // of an indexed branch, in Program::branch_tables
  bool leaves = false;        // lanes that run it do not come to the next step
  bool adds_frame = false;    // `immediate` counts from the start of the function's local memory
  bool adds_dynamic = false;  // `immediate` counts from the start of dynamic shared memory

  bool falls_through() const { return !leaves || guard.kind != Value::kNone; }
};

struct BasicBlock {
  uint32_t begin = 0, end = 0;  // steps
  std::vector<uint32_t> successors, predecessors;
};

struct Draft {
  size_t function = 0;
  std::vector<Step> steps;
  std::vector<uint32_t> labels;  // the step of each
  std::vector<Width> registers;
  std::vector<size_t> tables;          // in Program::branch_tables, where they hold labels until linking
  std::vector<size_t> argument_lists;  // in Program::argument_lists
  std::vector<size_t> calls;           // in Source::functions
  bool calls_indirectly = false;
  std::vector<Extent> parameters;
  uint32_t local_bytes = 0;
};

struct FlowGraph {
  std::vector<BasicBlock> blocks;  // in the order of the text
  std::vector<uint32_t> block_of_step;
  // The blocks that can be reached. Every loop is contiguous, and all other edges lead forward: so running the lanes
  // with the lowest address first makes them meet again as early as they can.
  std::vector<uint32_t> order;
};

FlowGraph analyse_flow(const Draft& draft, const Program& program);

struct Allocation {
  std::vector<uint32_t> offsets;  // of each virtual register
  std::vector<Extent> unset;
  uint32_t bytes = 0;
};

// Registers that are never live together share a place, which keeps a warp's state within the host's caches.
Allocation allocate_registers(const Draft& draft, const FlowGraph& graph);

}  // namespace gpusim
