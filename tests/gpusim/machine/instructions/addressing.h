// What loads, stores and atomics have in common. Operand 0 is the base of the address, and the immediate its offset.
#pragma once

#include "gpusim/machine/instructions/instruction_set.h"
#include "gpusim/machine/memory/spaces.h"

namespace gpusim {

struct Transfer {
  Space space = Space::kGeneric;
  Semantics semantics;
  uint8_t element_bytes = 0, elements = 1;
  bool is_signed = false;
  bool base_is_wide = true, base_is_constant = false;
  uint8_t wide_registers = 0;  // a bit for each element
  uint8_t update = 0;          // which operation an atomic applies

  unsigned bytes() const { return element_bytes * elements; }
};

// The space, the vector size and the cache hints, which have no effect here.
Transfer take_transfer(Opcode& opcode, Type type);
std::optional<Scope> take_scope(Opcode& opcode);
// Offers each way to weaken an access, and applies the chosen one.
Semantics weakened(Builder& builder, Semantics semantics, bool may_be_weak);

// An operand, or the elements of a vector.
std::span<const Operand> elements_of(const Operand& operand, const Transfer& transfer);
// Makes the step, with its address filled in.
Step& emit_access(Builder& builder, Handler run, const Operand& address, Transfer transfer);

void compute_addresses(const Warp& warp, const Instruction& instruction, const Transfer& transfer, Mask lanes,
                       Access& access);
// Gives all `lanes` the same data.
void broadcast(Warp& warp, const Place* places, const Transfer& transfer, Mask lanes, const std::byte* data);
// Between the access's data and the registers at `places`.
void gather(const Warp& warp, const Place* places, const Transfer& transfer, Access& access);
void scatter(Warp& warp, const Place* places, const Transfer& transfer, const Access& access);

}  // namespace gpusim
