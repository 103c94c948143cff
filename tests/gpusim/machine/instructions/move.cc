// mov, and the operands that must be computed: special registers and the addresses of variables.
#include <chrono>

#include "gpusim/machine/execute/grid.h"
#include "gpusim/machine/instructions/instruction_set.h"

namespace gpusim {
namespace {

template <class T>
T same(T a) {
  return a;
}
uint64_t joined(uint32_t low, uint32_t high) { return uint64_t{high} << 32 | low; }
uint32_t joined_halves(uint32_t low, uint32_t high) { return high << 16 | (low & 0xffff); }
uint32_t joined_bytes(uint32_t low, uint32_t high) { return (high & 0xff) << 8 | (low & 0xff); }
template <class T>
uint32_t part_of(T whole, uint32_t shift) {
  return static_cast<uint32_t>(whole >> shift);
}
uint64_t in_window(uint64_t offset, uint64_t window) { return window | (offset & 0xffff'ffff); }
// An address from elsewhere gets an offset that no access survives.
uint64_t out_of_window(uint64_t address, uint64_t window) {
  return (address ^ window) >> 32 == 0 ? address ^ window : 0xffff'ff00;
}
bool is_in_window(uint64_t address, uint64_t window) { return (address ^ window) >> 32 == 0; }
bool is_global(uint64_t address) { return address < kSharedWindow || is_in_window(address, kParamWindow); }

void move_predicate(Warp& warp, const Instruction& instruction, Mask lanes) {
  warp.set_predicate(instruction.operands[0], lanes, *warp.in<Mask>(instruction.operands[1]));
}

template <class F>
void write_result(Warp& warp, const Instruction& instruction, Mask lanes, F f) {
  if (instruction.detail<Width>() == Width::kWide)
    return write_lanes(warp.out<uint64_t>(instruction.operands[0]), lanes, f);
  write_lanes(warp.out<uint32_t>(instruction.operands[0]), lanes,
              [&](unsigned lane) { return static_cast<uint32_t>(f(lane)); });
}

void write_uniform(Warp& warp, const Instruction& instruction, Mask lanes, uint64_t value) {
  write_result(warp, instruction, lanes, [=](unsigned) { return value; });
}

void move_immediate(Warp& warp, const Instruction& instruction, Mask lanes) {
  write_uniform(warp, instruction, lanes, instruction.immediate);
}

// The immediate has the variable's index in its lower half, and an offset in its upper.
void move_variable_address(Warp& warp, const Instruction& instruction, Mask lanes) {
  const std::span<const uint64_t> variables = warp.block->grid().launch.variables;
  const auto index = static_cast<uint32_t>(instruction.immediate);
  if (index >= variables.size())
    throw Violation{Fault::kIllegalAddress, first_lane(lanes), "the launch lacks this variable."};
  write_uniform(warp, instruction, lanes, variables[index] + (static_cast<int64_t>(instruction.immediate) >> 32));
}

uint32_t along(Dim size, uint64_t axis) { return axis == 0 ? size.x : axis == 1 ? size.y : size.z; }

void read_thread_index(Warp& warp, const Instruction& instruction, Mask lanes) {
  const Dim size = warp.block->grid().launch.block;
  const uint32_t first = warp.index * kLanes;
  if (instruction.immediate == 0 && size.y * size.z == 1) {
    return write_result(warp, instruction, lanes, [=](unsigned lane) { return first + lane; });
  }
  const uint32_t stride = along({1, size.x, size.x * size.y}, instruction.immediate),
                 count = along(size, instruction.immediate);
  write_result(warp, instruction, lanes, [=](unsigned lane) { return (first + lane) / stride % count; });
}

template <uint64_t (*F)(Warp&, uint64_t axis)>
void read_uniform(Warp& warp, const Instruction& instruction, Mask lanes) {
  write_uniform(warp, instruction, lanes, F(warp, instruction.immediate));
}

uint64_t block_size(Warp& warp, uint64_t axis) { return along(warp.block->grid().launch.block, axis); }
uint64_t grid_size(Warp& warp, uint64_t axis) { return along(warp.block->grid().launch.grid, axis); }
uint64_t block_index(Warp& warp, uint64_t axis) { return along(warp.block->position(), axis); }
uint64_t warp_index(Warp& warp, uint64_t /*axis*/) { return warp.index; }
uint64_t dynamic_shared_size(Warp& warp, uint64_t /*axis*/) { return warp.block->grid().launch.dynamic_shared_bytes; }
uint64_t total_shared_size(Warp& warp, uint64_t /*axis*/) { return warp.block->grid().shared_bytes; }

// The clock runs at 1 GHz. A loop that reads it is taken to be waiting.
uint64_t nanoseconds(Warp& warp, uint64_t shift) {
  warp.spin.note_poll(0);
  return static_cast<uint64_t>(std::chrono::nanoseconds(Clock::now().time_since_epoch()).count()) >> shift;
}

void read_lane(Warp& warp, const Instruction& instruction, Mask lanes) {
  write_result(warp, instruction, lanes, [](unsigned lane) { return lane; });
}

// The immediate's bits choose the lanes below, at and above.
void read_lane_mask(Warp& warp, const Instruction& instruction, Mask lanes) {
  const auto chosen = [&](int bit) { return -static_cast<Mask>(instruction.immediate >> bit & 1); };
  const Mask below = chosen(0), at = chosen(1), above = chosen(2);
  write_result(warp, instruction, lanes, [=](unsigned lane) {
    const Mask own = kLaneBits[lane];
    return ((own - 1) & below) | (own & at) | (~(2 * own - 1) & above);
  });
}

void read_active_mask(Warp& warp, const Instruction& instruction, Mask lanes) {
  write_uniform(warp, instruction, lanes, lanes);
}

Step& emit_read(Builder& builder, Handler run, Value target, uint64_t immediate) {
  Step& step = builder.emit(run, {target});
  step.instruction.immediate = immediate;
  step.instruction.set_detail(target.width);
  return step;
}

void decode_pack(Builder& builder, Type type) {
  const std::vector<Operand>& parts = builder.operand(1).elements;
  const auto join = [](size_t bits) {
    return bits == 64 ? kOperation<joined> : bits == 32 ? kOperation<joined_halves> : kOperation<joined_bytes>;
  };
  const auto part = [&](size_t i) { return builder.source(parts[i], kB32); };
  const auto half = [&](size_t i) {
    return parts.size() == 2 ? part(i) : builder.compute(join(type.bits / 2), {part(2 * i), part(2 * i + 1)});
  };
  builder.emit(join(type.bits).run, {builder.target(0, type), half(0), half(1)});
}

void decode_unpack(Builder& builder, Type type) {
  const std::vector<Operand>& parts = builder.operand(0).elements;
  const Value whole = builder.source(1, type);
  const Operation extract = by_width(type, []<class T>(T) { return kOperation<part_of<T>>; });
  for (size_t i = 0; i < parts.size(); ++i) {
    if (parts[i].name == "_") continue;
    builder.emit(extract.run, {builder.target(parts[i], kB32), whole,
                               builder.constant(i * type.bits / parts.size(), Width::kNarrow)});
  }
}

void decode_mov(Builder& builder) {
  const Type type = builder.opcode().take_type();
  builder.expect_operands(2);
  for (const size_t side : {0, 1}) {
    if (builder.operand(side).kind != Operand::kList) continue;
    const size_t parts = builder.operand(side).elements.size();
    if ((parts != 2 && parts != 4) || type.bits < 8 * parts) refuse_type();
    return side == 0 ? decode_unpack(builder, type) : decode_pack(builder, type);
  }
  emit_move(builder, builder.target(0, type), builder.source(1, type));
}

// 0 for the spaces whose addresses are generic already.
uint64_t take_window(Opcode& opcode) {
  constexpr uint64_t kWindows[] = {0, 0, kSharedWindow, kSharedWindow, kLocalWindow, kParamWindow};
  return kWindows[opcode.need_one_of({"global", "const", "shared", "shared::cta", "local", "param"})];
}

void decode_cvta(Builder& builder) {
  const bool leaves_generic = builder.opcode().take("to");
  const uint64_t window = take_window(builder.opcode());
  builder.opcode().need_one_of({"u64"});
  builder.expect_operands(2);
  const Value target = builder.target(0, kB64), source = builder.source(1, kB64);
  // The address of a parameter is always generic.
  if (window == 0 || window == kParamWindow) return emit_move(builder, target, source);
  builder.emit(leaves_generic ? Lanewise<out_of_window>::run : Lanewise<in_window>::run,
               {target, source, builder.constant(window, Width::kWide)});
}

void decode_isspacep(Builder& builder) {
  const uint64_t window = take_window(builder.opcode());
  if (window == 0) return builder.emit(kOperation<is_global>);
  builder.expect_operands(2);
  builder.emit(Lanewise<is_in_window>::run,
               {builder.target(0, kPred), builder.source(1, kB64), builder.constant(window, Width::kWide)});
}

void decode_activemask(Builder& builder) {
  builder.opcode().need_one_of({"b32"});
  builder.expect_operands(1);
  emit_read(builder, read_active_mask, builder.target(0, kB32), 0);
}

}  // namespace

void emit_move(Builder& builder, Value target, Value source) {
  const Handler moves[] = {move_predicate, Lanewise<same<uint32_t>>::run, Lanewise<same<uint64_t>>::run};
  builder.emit(moves[static_cast<size_t>(target.width)], {target, source});
}

std::optional<Value> special_register(Builder& builder, std::string_view name, Width width) {
  struct Special {
    std::string_view name;
    Handler run;
    uint64_t immediate;
  };
  static constexpr Special kSpecials[] = {
      {"%tid.", read_thread_index, 0},
      {"%ntid.", read_uniform<block_size>, 0},
      {"%ctaid.", read_uniform<block_index>, 0},
      {"%nctaid.", read_uniform<grid_size>, 0},
      {"%laneid", read_lane, 0},
      {"%warpid", read_uniform<warp_index>, 0},
      {"%lanemask_lt", read_lane_mask, 1},
      {"%lanemask_eq", read_lane_mask, 2},
      {"%lanemask_le", read_lane_mask, 3},
      {"%lanemask_gt", read_lane_mask, 4},
      {"%lanemask_ge", read_lane_mask, 6},
      {"%globaltimer", read_uniform<nanoseconds>, 0},
      {"%globaltimer_lo", read_uniform<nanoseconds>, 0},
      {"%globaltimer_hi", read_uniform<nanoseconds>, 32},
      {"%clock", read_uniform<nanoseconds>, 0},
      {"%clock64", read_uniform<nanoseconds>, 0},
      {"%dynamic_smem_size", read_uniform<dynamic_shared_size>, 0},
      {"%total_smem_size", read_uniform<total_shared_size>, 0},
      {"%smid", move_immediate, 0},
      {"WARP_SZ", move_immediate, kLanes},
  };
  const bool has_axis = name.ends_with(".x") || name.ends_with(".y") || name.ends_with(".z");
  for (const Special& special : kSpecials) {
    if (special.name != name.substr(0, name.size() - has_axis)) continue;
    const Value value = builder.temporary(width);
    emit_read(builder, special.run, value, has_axis ? name.back() - 'x' : special.immediate);
    return value.read();
  }
  return {};
}

Value address_of(Builder& builder, const Symbol& symbol, uint64_t offset, Width width) {
  const Value value = builder.temporary(width);
  if (symbol.kind == Symbol::kVariable) {
    emit_read(builder, move_variable_address, value, offset << 32 | symbol.index);
    return value.read();
  }
  uint64_t address = symbol.index + offset;
  if (symbol.space == Space::kParam) address += symbol.kind == Symbol::kKernelParameter ? kParamWindow : kLocalWindow;
  if (symbol.kind == Symbol::kFunction) {
    address += kFirstFunctionAddress;
    builder.linkage().functions_with_addresses.push_back(symbol.index);
  }
  Step& step = emit_read(builder, move_immediate, value, address);
  step.adds_frame = symbol.kind == Symbol::kFrame;
  step.adds_dynamic = symbol.kind == Symbol::kDynamicShared;
  return value.read();
}

void add_moves(Decoders& table) {
  table["mov"] = decode_mov;
  table["cvta"] = decode_cvta;
  table["isspacep"] = decode_isspacep;
  table["activemask"] = decode_activemask;
}

}  // namespace gpusim
