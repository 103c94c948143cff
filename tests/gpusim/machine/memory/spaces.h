// Takes a warp's access to the memory that each address lies in, checks it, and applies the memory model.
#pragma once

#include "gpusim/machine/execute/warp.h"

namespace gpusim {

struct Semantics {
  Order order = Order::kWeak;
  Scope scope = Scope::kSystem;
};

// Addresses are generic. `element_bytes` is the size that does not tear. All throw Violation.
void load(Warp& warp, Access& access, unsigned element_bytes, Semantics semantics);
void store(Warp& warp, Access& access, unsigned element_bytes, Semantics semantics);
void fence(Warp& warp, Mask lanes, Semantics semantics);
// A short cut for one lane's weak load from shared memory or the parameters. Returns null for all else, faults
// included.
const std::byte* look_up(Warp& warp, unsigned lane, uint64_t address, unsigned bytes);

// The new value of an element, from its old one and a lane's operands.
struct Update {
  uint64_t (*apply)(uint64_t old, uint64_t operand, uint64_t second_operand);
  std::array<uint64_t, kLanes> second_operands;
};
// The data holds the operands before, and the old values after.
void read_modify_write(Warp& warp, Access& access, unsigned element_bytes, Semantics semantics, const Update& update);

}  // namespace gpusim
