// atom and red, on single elements.
#include "gpusim/machine/instructions/addressing.h"
#include "gpusim/machine/instructions/formats.h"

namespace gpusim {
namespace {

using Apply = decltype(Update::apply);

enum AtomicKind : uint8_t {
  kAtomicAnd,
  kAtomicOr,
  kAtomicXor,
  kExchange,
  kCompareAndSwap,
  kIncrement,
  kDecrement,
  kAtomicAdd,
  kAtomicMin,
  kAtomicMax,
  kMinS32,
  kMaxS32,
  kMinS64,
  kMaxS64,
  kAddF32,
  kAddF64,
  kAddF16,
  kAddBF16
};

template <class T, bool IsMin>
uint64_t extreme_integer(uint64_t old, uint64_t operand, uint64_t /*second*/) {
  return (static_cast<T>(old) < static_cast<T>(operand)) == IsMin ? old : operand;
}

// For one half too: the caller drops the upper.
template <Format F>
uint64_t add_halves(uint64_t old, uint64_t operand, uint64_t /*second*/) {
  const auto half = [&](int shift) {
    return encode({F}, decode(F, old >> shift & 0xffff) + decode(F, operand >> shift & 0xffff));
  };
  return half(16) << 16 | half(0);
}

// PTX flushes subnormals here.
uint64_t add_f32(uint64_t old, uint64_t operand, uint64_t /*second*/) {
  const auto flush = [](uint64_t bits) { return (bits & 0x7f80'0000) == 0 ? bits & 0x8000'0000 : bits; };
  return flush(encode({Format::kF32}, decode(Format::kF32, flush(old)) + decode(Format::kF32, flush(operand))));
}

constexpr Apply kUpdates[] = {
    [](uint64_t old, uint64_t a, uint64_t) { return old & a; },
    [](uint64_t old, uint64_t a, uint64_t) { return old | a; },
    [](uint64_t old, uint64_t a, uint64_t) { return old ^ a; },
    [](uint64_t, uint64_t a, uint64_t) { return a; },
    [](uint64_t old, uint64_t a, uint64_t b) { return old == a ? b : old; },
    [](uint64_t old, uint64_t a, uint64_t) { return old >= a ? 0 : old + 1; },
    [](uint64_t old, uint64_t a, uint64_t) { return old == 0 || old > a ? a : old - 1; },
    [](uint64_t old, uint64_t a, uint64_t) { return old + a; },
    extreme_integer<uint64_t, true>,
    extreme_integer<uint64_t, false>,
    extreme_integer<int32_t, true>,
    extreme_integer<int32_t, false>,
    extreme_integer<int64_t, true>,
    extreme_integer<int64_t, false>,
    add_f32,
    [](uint64_t old, uint64_t a, uint64_t) { return to_word(from_word<double>(old) + from_word<double>(a)); },
    add_halves<Format::kF16>,
    add_halves<Format::kBF16>,
};

// Operands: address, result, operand, second operand.
void run_atomic(Warp& warp, const Instruction& instruction, Mask lanes) {
  const auto transfer = instruction.detail<Transfer>();
  Access access;
  compute_addresses(warp, instruction, transfer, lanes, access);
  gather(warp, &instruction.operands[2], transfer, access);
  Update update;
  update.apply = kUpdates[transfer.update];
  const Place second = instruction.operands[3];
  for_lanes(lanes, [&](unsigned lane) {
    update.second_operands[lane] =
        transfer.wide_registers != 0 ? warp.in<uint64_t>(second)[lane] : warp.in<uint32_t>(second)[lane];
  });
  read_modify_write(warp, access, transfer.element_bytes, transfer.semantics, update);
  scatter(warp, &instruction.operands[1], transfer, access);
}

AtomicKind take_kind(Opcode& opcode, Type type) {
  const int kind = opcode.need_one_of({"and", "or", "xor", "exch", "cas", "inc", "dec", "add", "min", "max"});
  if (type.bits < 16) refuse_type();
  if (type.is_float()) {
    if (kind != kAtomicAdd || !(type.is_half() || type.is(Format::kF32) || type.is(Format::kF64))) refuse_type();
    if (type.is_half()) opcode.need_one_of({"noftz"});
    return type.is(Format::kF16) ? kAddF16 : type.is(Format::kBF16) ? kAddBF16 : type.bits == 32 ? kAddF32 : kAddF64;
  }
  if (kind >= kAtomicMin && type.is_signed())
    return static_cast<AtomicKind>((type.bits == 64 ? kMinS64 : kMinS32) + (kind - kAtomicMin));
  return static_cast<AtomicKind>(kind);
}

void decode_atomic(Builder& builder) {
  Opcode& opcode = builder.opcode();
  const size_t address = opcode.name() == "atom" ? 1 : 0;
  const bool has_hint = opcode.take("L2::cache_hint");
  const Type type = opcode.take_type();
  Transfer transfer = take_transfer(opcode, type);
  if (transfer.elements != 1) refuse_type();
  transfer.update = take_kind(opcode, type);
  transfer.wide_registers = type.bits == 64;
  const bool has_second = transfer.update == kCompareAndSwap;
  builder.expect_operands(address + 2 + has_second + has_hint);

  constexpr Order kOrders[] = {Order::kRelaxed, Order::kRelaxed, Order::kAcquire, Order::kRelease,
                               Order::kAcquireRelease};
  const Order order = kOrders[1 + opcode.take_one_of({"relaxed", "acquire", "release", "acq_rel"})];
  transfer.semantics = weakened(builder, {order, take_scope(opcode).value_or(Scope::kGpu)}, false);

  const Value result = address == 1 ? builder.target(0, type) : builder.temporary(width_of(type));
  const Value operand = builder.source(address + 1, type);
  const Value second = has_second ? builder.source(address + 2, type) : operand;
  Step& step = emit_access(builder, run_atomic, builder.operand(address), transfer);
  step.operands = {step.operands[0], result, operand, second};
}

}  // namespace

void add_atomics(Decoders& table) { table["atom"] = table["red"] = decode_atomic; }

}  // namespace gpusim
