// Loads, stores and fences.
#include "gpusim/machine/instructions/addressing.h"

namespace gpusim {
namespace {

// Whether all lanes name the same bytes.
bool is_uniform(const Warp& warp, const Instruction& instruction, const Transfer& transfer, Mask lanes) {
  if (std::has_single_bit(lanes)) return true;
  if (transfer.space == Space::kLocal) return false;
  if (transfer.base_is_constant) return true;
  const auto all_equal = [&]<class T>(const T* base) {
    const T first = base[first_lane(lanes)];
    if (transfer.space == Space::kGeneric && uint64_t{first} >> 32 == kLocalWindow >> 32) return false;
    return base[last_lane(lanes)] == first &&
           (lanes & lanes_where([=](unsigned lane) { return base[lane] != first; })) == 0;
  };
  const Place base = instruction.operands[0];
  return transfer.base_is_wide ? all_equal(warp.in<uint64_t>(base)) : all_equal(warp.in<uint32_t>(base));
}

void run_load(Warp& warp, const Instruction& instruction, Mask lanes) {
  const auto transfer = instruction.detail<Transfer>();
  const Place* const targets = &instruction.operands[1];
  Access access;
  if (!is_uniform(warp, instruction, transfer, lanes)) {
    compute_addresses(warp, instruction, transfer, lanes, access);
    load(warp, access, transfer.element_bytes, transfer.semantics);
    return scatter(warp, targets, transfer, access);
  }
  // The last lane reads for all. The first is the likeliest to have written, and could not race with itself.
  const unsigned lane = last_lane(lanes);
  compute_addresses(warp, instruction, transfer, 1U << lane, access);
  const std::byte* data =
      transfer.semantics.order == Order::kWeak ? look_up(warp, lane, access.addresses[lane], access.bytes) : nullptr;
  if (data == nullptr) {
    load(warp, access, transfer.element_bytes, transfer.semantics);
    data = access.data[lane];
  }
  broadcast(warp, targets, transfer, lanes, data);
}

void run_store(Warp& warp, const Instruction& instruction, Mask lanes) {
  const auto transfer = instruction.detail<Transfer>();
  Access access;
  compute_addresses(warp, instruction, transfer, lanes, access);
  gather(warp, &instruction.operands[1], transfer, access);
  store(warp, access, transfer.element_bytes, transfer.semantics);
}

void run_fence(Warp& warp, const Instruction& instruction, Mask lanes) {
  fence(warp, lanes, instruction.detail<Semantics>());
}

Semantics take_semantics(Builder& builder, Space space, bool is_load) {
  Opcode& opcode = builder.opcode();
  Semantics semantics;
  opcode.take("mmio");
  const int order = opcode.take_one_of({"relaxed", is_load ? "acquire" : "release"});
  if (order >= 0) {
    const std::optional<Scope> scope = take_scope(opcode);
    if (!scope) throw Unreadable("expected a scope");
    semantics = {order == 0 ? Order::kRelaxed : is_load ? Order::kAcquire : Order::kRelease, *scope};
  } else if (opcode.take("volatile") || (is_load && opcode.take("cv"))) {
    semantics.order = Order::kRelaxed;
  } else if (is_load) {
    opcode.take_one_of({"weak", "nc"});
    opcode.take_one_of({"ca", "cg", "cs", "lu"});
  } else {
    opcode.take("weak");
    opcode.take_one_of({"wb", "cg", "cs", "wt"});
  }
  return space == Space::kLocal ? Semantics{} : weakened(builder, semantics, true);
}

void decode_load_or_store(Builder& builder) {
  Opcode& opcode = builder.opcode();
  const bool is_load = opcode.name() != "st";
  builder.expect_operands(opcode.take("L2::cache_hint") ? 3 : 2);
  const Type type = opcode.take_type();
  Transfer transfer = take_transfer(opcode, type);
  transfer.semantics = take_semantics(builder, transfer.space, is_load);

  std::array<Value, 4> values;
  const std::span<const Operand> elements = elements_of(builder.operand(is_load ? 0 : 1), transfer);
  for (size_t i = 0; i < elements.size(); ++i) {
    values[i] = is_load ? builder.target(elements[i], type, true) : builder.source(elements[i], type, true);
    if (values[i].width == Width::kWide) transfer.wide_registers |= 1U << i;
  }
  Step& step = emit_access(builder, is_load ? run_load : run_store, builder.operand(is_load ? 1 : 0), transfer);
  std::copy(values.begin(), values.end(), step.operands.begin() + 1);
}

void decode_fence(Builder& builder) {
  Opcode& opcode = builder.opcode();
  builder.expect_operands(0);
  Semantics semantics{Order::kSequential};
  if (opcode.name() == "membar") {
    semantics.scope = static_cast<Scope>(opcode.need_one_of({"cta", "gl", "sys"}));
  } else {
    constexpr Order kOrders[] = {Order::kAcquireRelease, Order::kAcquireRelease, Order::kSequential, Order::kAcquire,
                                 Order::kRelease};
    semantics.order = kOrders[1 + opcode.take_one_of({"acq_rel", "sc", "acquire", "release"})];
    const std::optional<Scope> scope = take_scope(opcode);
    if (!scope) throw Unreadable("expected a scope");
    semantics.scope = *scope;
  }
  const bool is_removed = builder.weaken("fence removed");
  if (semantics.scope == Scope::kSystem && builder.weaken("sys -> gpu")) semantics.scope = Scope::kGpu;
  if (!is_removed) builder.emit(run_fence, {}).instruction.set_detail(semantics);
}

void decode_prefetch(Builder& builder) {
  builder.opcode().take_one_of({"global", "local"});
  builder.opcode().ignore_starting_with("L");
  builder.expect_operands(1);
}

}  // namespace

void add_loads_and_stores(Decoders& table) {
  table["ld"] = table["ldu"] = table["st"] = decode_load_or_store;
  table["fence"] = table["membar"] = decode_fence;
  table["prefetch"] = table["prefetchu"] = decode_prefetch;
}

}  // namespace gpusim
