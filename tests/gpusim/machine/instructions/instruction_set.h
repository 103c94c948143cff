// Each file of this folder holds a family of instructions: what they do, then how they are decoded.
#pragma once

#include "gpusim/machine/decode/builder.h"
#include "gpusim/machine/instructions/lanewise.h"

namespace gpusim {

void add_arithmetic(Decoders& table);
void add_bits(Decoders& table);
void add_comparisons(Decoders& table);
void add_conversions(Decoders& table);
void add_moves(Decoders& table);
void add_loads_and_stores(Decoders& table);
void add_atomics(Decoders& table);
void add_control(Decoders& table);
void add_meetings(Decoders& table);

// The float forms of instructions whose names integers share, and those that only floats have.
void decode_float(Builder& builder, Type type);
void decode_half(Builder& builder, Type type);
// Calls to functions that the CUDA driver provides.
void decode_system_call(Builder& builder, std::string_view name, size_t argument_list);

template <auto F>
inline constexpr Operation kOperation{Lanewise<F>::run, Lanewise<F>::kCount, Lanewise<F>::kTypes};

[[noreturn]] inline void refuse_type() { throw Unreadable("unsupported type"); }

// `pick` gets a value of the matching C++ type. This one is for operations that stray upper bits cannot disturb.
template <class Pick>
Operation by_width(Type type, Pick pick) {
  if (type.bits < 16) refuse_type();
  return type.bits == 64 ? pick(uint64_t{}) : pick(uint32_t{});
}

template <class Pick>
Operation by_integer(Type type, Pick pick) {
  if (!type.is_integer() || type.is_pair || type.bits < 16) refuse_type();
  if (type.is_signed()) return type.bits == 64 ? pick(int64_t{}) : type.bits == 32 ? pick(int32_t{}) : pick(int16_t{});
  return type.bits == 64 ? pick(uint64_t{}) : type.bits == 32 ? pick(uint32_t{}) : pick(uint16_t{});
}

template <class Pick>
Operation by_float(Type type, Pick pick) {
  if (!type.is(Format::kF32) && !type.is(Format::kF64)) refuse_type();
  return type.bits == 64 ? pick(double{}) : pick(float{});
}

// Steps that several families need.
void emit_move(Builder& builder, Value target, Value source);
Value flushed(Builder& builder, Value f32);                                // with subnormals as zero
Value widened(Builder& builder, Value halves, Format format, bool upper);  // to f32

}  // namespace gpusim
