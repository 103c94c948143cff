#include "gpusim/machine/instructions/addressing.h"

namespace gpusim {
namespace {

template <class F>
void with_element(unsigned bytes, F f) {
  if (bytes == 4) return f(uint32_t{});
  if (bytes == 8) return f(uint64_t{});
  return bytes == 2 ? f(uint16_t{}) : f(uint8_t{});
}

bool is_wide(const Transfer& transfer, unsigned element) { return (transfer.wide_registers >> element & 1) != 0; }

}  // namespace

Transfer take_transfer(Opcode& opcode, Type type) {
  constexpr Space kSpaces[] = {Space::kGeneric, Space::kGlobal, Space::kParam, Space::kShared, Space::kLocal,
                               Space::kConst,   Space::kShared, Space::kParam, Space::kParam};
  Transfer transfer;
  transfer.space = kSpaces[1 + opcode.take_one_of({"global", "param", "shared", "local", "const", "shared::cta",
                                                   "param::entry", "param::func"})];
  transfer.elements = 1 << (1 + opcode.take_one_of({"v2", "v4"}));
  transfer.element_bytes = type.bytes();
  transfer.is_signed = type.is_signed();
  if (transfer.bytes() == 0 || transfer.bytes() > kMostAccessBytes) refuse_type();
  opcode.ignore_starting_with("L1::");
  opcode.ignore_starting_with("L2::");
  return transfer;
}

std::optional<Scope> take_scope(Opcode& opcode) {
  // A block is its own cluster, for no launch asks for more.
  constexpr Scope kScopes[] = {Scope::kSystem, Scope::kGpu, Scope::kBlock, Scope::kBlock};
  const int scope = opcode.take_one_of({"sys", "gpu", "cta", "cluster"});
  return scope < 0 ? std::nullopt : std::optional(kScopes[scope]);
}

Semantics weakened(Builder& builder, Semantics semantics, bool may_be_weak) {
  const Order order = semantics.order;
  if (order == Order::kWeak) return semantics;
  if (releases(order) && builder.weaken("release -> relaxed"))
    semantics.order = acquires(order) ? Order::kAcquire : Order::kRelaxed;
  if (acquires(order) && builder.weaken("acquire -> relaxed"))
    semantics.order = releases(order) ? Order::kRelease : Order::kRelaxed;
  if (semantics.scope == Scope::kSystem && builder.weaken("sys -> gpu")) semantics.scope = Scope::kGpu;
  if (order == Order::kRelaxed && may_be_weak && builder.weaken("relaxed -> weak")) semantics.order = Order::kWeak;
  return semantics;
}

std::span<const Operand> elements_of(const Operand& operand, const Transfer& transfer) {
  const std::span<const Operand> elements =
      operand.kind == Operand::kList ? std::span(operand.elements) : std::span(&operand, 1);
  if (elements.size() != transfer.elements) throw Unreadable("a vector has the wrong length");
  return elements;
}

Step& emit_access(Builder& builder, Handler run, const Operand& address, Transfer transfer) {
  if (address.kind != Operand::kAddress) throw Unreadable("expected an address");
  const std::optional<Symbol> symbol = address.name.empty() ? std::nullopt : builder.find(address.name);
  if (!address.name.empty() && (!symbol || symbol->kind == Symbol::kFunction ||
                                (symbol->kind == Symbol::kRegister && symbol->width == Width::kPredicate))) {
    throw Unreadable(quoted(address.name) + " is not an address");
  }
  const Symbol::Kind kind = symbol ? symbol->kind : Symbol::kRegister;
  Value base = builder.constant(0, Width::kWide);
  uint64_t offset = address.number.bits;
  if (symbol && kind == Symbol::kRegister) {
    base = {Value::kRead, symbol->width, symbol->index};
    if (transfer.space == Space::kParam) transfer.space = Space::kGeneric;
  } else if (kind == Symbol::kVariable) {
    base = address_of(builder, *symbol, 0, Width::kWide);
  } else if (symbol) {
    if (symbol->space == Space::kParam && (offset > symbol->count || offset + transfer.bytes() > symbol->count)) {
      throw Unreadable("the access passes the end of the parameter");
    }
    offset += symbol->index;
    transfer.space = kind == Symbol::kKernelParameter  ? Space::kParam
                     : symbol->space == Space::kShared ? Space::kShared
                                                       : Space::kLocal;
  }
  transfer.base_is_wide = base.width == Width::kWide;
  transfer.base_is_constant = base.kind == Value::kConstant;
  Step& step = builder.emit(run, {base});
  step.instruction.immediate = offset;
  step.instruction.set_detail(transfer);
  step.adds_frame = kind == Symbol::kFrame;
  step.adds_dynamic = kind == Symbol::kDynamicShared;
  return step;
}

void compute_addresses(const Warp& warp, const Instruction& instruction, const Transfer& transfer, Mask lanes,
                       Access& access) {
  const Space space = transfer.space;
  const uint64_t window = space == Space::kShared  ? kSharedWindow
                          : space == Space::kLocal ? kLocalWindow
                          : space == Space::kParam ? kParamWindow
                                                   : 0;
  const uint64_t kept = window != 0 ? 0xffff'ffff : ~uint64_t{0}, offset = instruction.immediate;
  access.lanes = lanes;
  access.warp = warp.index;
  access.bytes = transfer.bytes();
  const auto from = [&](const auto* base) {
    write_lanes(access.addresses.data(), lanes, [=](unsigned lane) { return ((base[lane] + offset) & kept) | window; });
  };
  if (transfer.base_is_wide) {
    from(warp.in<uint64_t>(instruction.operands[0]));
  } else {
    from(warp.in<uint32_t>(instruction.operands[0]));
  }
  if ((space == Space::kGlobal || space == Space::kConst) &&
      access.addresses[first_lane(lanes)] - kSharedWindow < kParamWindow - kSharedWindow) {
    throw Violation{Fault::kIllegalAddress, first_lane(lanes),
                    "the address is in shared or local memory, not in global."};
  }
}

void broadcast(Warp& warp, const Place* places, const Transfer& transfer, Mask lanes, const std::byte* data) {
  for (unsigned i = 0; i < transfer.elements; ++i) {
    uint64_t value = 0;
    with_element(transfer.element_bytes, [&]<class T>(T element) {
      std::memcpy(&element, data + i * sizeof element, sizeof element);
      value = transfer.is_signed ? static_cast<uint64_t>(static_cast<std::make_signed_t<T>>(element)) : element;
    });
    const auto to = [&]<class W>(W* words) {
      compute_lanes(words, lanes, [=](unsigned) { return static_cast<W>(value); });
    };
    is_wide(transfer, i) ? to(warp.out<uint64_t>(places[i])) : to(warp.out<uint32_t>(places[i]));
  }
}

void gather(const Warp& warp, const Place* places, const Transfer& transfer, Access& access) {
  with_element(transfer.element_bytes, [&]<class T>(T) {
    for (unsigned i = 0; i < transfer.elements; ++i) {
      const auto from = [&](const auto* words) {
        std::byte* const column = reinterpret_cast<std::byte*>(access.data) + i * sizeof(T);
        const auto put = [=](unsigned lane) {
          const auto value = static_cast<T>(words[lane]);
          std::memcpy(column + size_t{lane} * kMostAccessBytes, &value, sizeof value);
        };
        if (access.lanes != kAllLanes) return for_lanes(access.lanes, put);
#pragma GCC unroll 8
        for (unsigned lane = 0; lane < kLanes; ++lane) put(lane);
      };
      is_wide(transfer, i) ? from(warp.in<uint64_t>(places[i])) : from(warp.in<uint32_t>(places[i]));
    }
  });
}

void scatter(Warp& warp, const Place* places, const Transfer& transfer, const Access& access) {
  with_element(transfer.element_bytes, [&]<class T>(T) {
    for (unsigned i = 0; i < transfer.elements; ++i) {
      const auto to = [&]<class W>(W* words) {
        const W sign = transfer.is_signed ? static_cast<W>(uint64_t{1} << (8 * sizeof(T) - 1)) : 0;
        write_lanes(words, access.lanes, [&](unsigned lane) {
          T value;
          std::memcpy(&value, access.data[lane] + i * sizeof value, sizeof value);
          return static_cast<W>((value ^ sign) - sign);
        });
      };
      is_wide(transfer, i) ? to(warp.out<uint64_t>(places[i])) : to(warp.out<uint32_t>(places[i]));
    }
  });
}

}  // namespace gpusim
