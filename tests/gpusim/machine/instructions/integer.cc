// Integer arithmetic.
#include <algorithm>
#include <limits>

#include "gpusim/machine/instructions/instruction_set.h"

namespace gpusim {
namespace {

__extension__ using Int128 = __int128;
__extension__ using Uint128 = unsigned __int128;

template <class T>
using Doubled = std::conditional_t<
    std::is_signed_v<T>,
    std::conditional_t<sizeof(T) == 8, Int128, std::conditional_t<sizeof(T) == 4, int64_t, int32_t>>,
    std::conditional_t<sizeof(T) == 8, Uint128, std::conditional_t<sizeof(T) == 4, uint64_t, uint32_t>>>;

template <class T>
T sum(T a, T b) {
  return a + b;
}
template <class T>
T difference(T a, T b) {
  return a - b;
}
template <class T>
T opposite(T a) {
  return T{0} - a;
}
template <class T>
T product(T a, T b) {
  return a * b;
}
template <class T>
T product_plus(T a, T b, T c) {
  return a * b + c;
}
template <class T>
Doubled<T> wide_product(T a, T b) {
  return Doubled<T>{a} * b;
}
template <class T>
T high_product(T a, T b) {
  return static_cast<T>(wide_product(a, b) >> 8 * sizeof(T));
}
template <class T>
T least(T a, T b) {
  return std::min(a, b);
}
template <class T>
T greatest(T a, T b) {
  return std::max(a, b);
}
template <class T>
Word<T> distance(T a, T b) {
  return to_word(std::max(a, b)) - to_word(std::min(a, b));
}
template <class T>
Word<T> magnitude(T a) {
  return distance(a, T{0});
}

// PTX leaves division by zero to the machine. GPUs give all ones.
template <class T>
Word<T> quotient(T a, T b) {
  if (b == 0) return ~Word<T>{0};
  return std::is_signed_v<T> && b == static_cast<T>(-1) ? opposite(to_word(a)) : to_word(static_cast<T>(a / b));
}

template <class T>
Word<T> rest(T a, T b) {
  if (b == 0) return ~Word<T>{0};
  return std::is_signed_v<T> && b == static_cast<T>(-1) ? 0 : to_word(static_cast<T>(a % b));
}

template <int Sign>
int32_t saturated_sum(int32_t a, int32_t b) {
  return static_cast<int32_t>(std::clamp<int64_t>(int64_t{a} + Sign * int64_t{b}, INT32_MIN, INT32_MAX));
}

template <class T, bool High>
uint32_t product24(T a, T b) {
  const auto low24 = [](T value) { return int64_t{static_cast<T>(to_word(value) << 8) >> 8}; };
  return static_cast<uint32_t>(low24(a) * low24(b) >> (High ? 16 : 0));
}

template <class T, auto F>
uint32_t on_halves(uint32_t a, uint32_t b) {
  const auto half = [&](int shift) {
    return static_cast<uint16_t>(F(static_cast<T>(a >> shift), static_cast<T>(b >> shift)));
  };
  return half(0) | uint32_t{half(16)} << 16;
}

template <class A, class B>
uint32_t dot_of_bytes(uint32_t a, uint32_t b, uint32_t c) {
  for (int shift = 0; shift < 32; shift += 8) c += static_cast<A>(a >> shift) * static_cast<B>(b >> shift);
  return c;
}

template <class T>
T carried_sum(T a, T b, uint32_t carry) {
  return a + b + carry;
}
template <class T>
T borrowed_difference(T a, T b, uint32_t borrow) {
  return a - b - borrow;
}
template <class T>
uint32_t carry_of(T a, T b, uint32_t carry) {
  return carry != 0 ? a + b + 1 <= a : a + b < a;
}
template <class T>
uint32_t borrow_of(T a, T b, uint32_t borrow) {
  return borrow != 0 ? a <= b : a < b;
}

// Decodes the float forms, and returns the type of an integer one.
std::optional<Type> integer_type(Builder& builder) {
  const Type type = builder.opcode().take_type();
  if (type.is_integer()) return type;
  decode_float(builder, type);
  return {};
}

Operation sum_of(Type type) {
  return by_width(type, []<class T>(T) { return kOperation<sum<T>>; });
}

// The end of add, sub and mad, with the carry going in, out, or neither.
void emit_sum(Builder& builder, Type type, Value a, Value b, bool subtracts) {
  const Value target = builder.target(0, type);
  const bool takes_carry = builder.opcode().name().ends_with('c'), gives_carry = builder.opcode().take("cc");
  if (!takes_carry && !gives_carry) {
    const Operation operation =
        subtracts ? by_width(type, []<class T>(T) { return kOperation<difference<T>>; }) : sum_of(type);
    builder.emit(operation.run, {target, a, b});
    return;
  }
  if (type.bits < 32) refuse_type();
  const Value carry = takes_carry ? kCarry : builder.constant(0, Width::kNarrow);
  const Value result = builder.compute(
      by_width(type,
               [&]<class T>(T) { return subtracts ? kOperation<borrowed_difference<T>> : kOperation<carried_sum<T>>; }),
      {a, b, carry});
  if (gives_carry) {
    builder.emit(
        by_width(type, [&]<class T>(T) { return subtracts ? kOperation<borrow_of<T>> : kOperation<carry_of<T>>; }).run,
        {kCarry.written(), a, b, carry});
  }
  emit_move(builder, target, result);
}

void decode_add(Builder& builder) {
  const std::optional<Type> type = integer_type(builder);
  if (!type) return;
  const bool subtracts = builder.opcode().name().starts_with("sub");
  if (type->is_pair && !subtracts) return builder.emit(kOperation<on_halves<uint16_t, sum<uint32_t>>>);
  if (type->is_signed() && type->bits == 32 && builder.opcode().take("sat")) {
    return builder.emit(subtracts ? kOperation<saturated_sum<-1>> : kOperation<saturated_sum<1>>);
  }
  if (type->is_pair) refuse_type();
  builder.expect_operands(3);
  emit_sum(builder, *type, builder.source(1, *type), builder.source(2, *type), subtracts);
}

Operation take_product(Opcode& opcode, Type type) {
  enum { kLow, kHigh, kWide };
  const int part = opcode.need_one_of({"lo", "hi", "wide"});
  if (opcode.name().ends_with("24")) {
    if (type.bits != 32 || part == kWide) refuse_type();
    if (type.is_signed())
      return part == kHigh ? kOperation<product24<int32_t, true>> : kOperation<product24<int32_t, false>>;
    return part == kHigh ? kOperation<product24<uint32_t, true>> : kOperation<product24<uint32_t, false>>;
  }
  if (part == kLow) return by_width(type, []<class T>(T) { return kOperation<product<T>>; });
  return by_integer(type, [&]<class T>(T) {
    if constexpr (sizeof(T) < 8) {
      if (part == kWide) return kOperation<wide_product<T>>;
    }
    if (part == kWide) refuse_type();
    return kOperation<high_product<T>>;
  });
}

void decode_mul(Builder& builder) {
  if (const std::optional<Type> type = integer_type(builder)) builder.emit(take_product(builder.opcode(), *type));
}

void decode_mad(Builder& builder) {
  const std::optional<Type> type = integer_type(builder);
  if (!type) return;
  Opcode& opcode = builder.opcode();
  if (opcode.name() == "mad" && !Opcode(opcode).take("cc") && opcode.take("lo")) {
    return builder.emit(by_width(*type, []<class T>(T) { return kOperation<product_plus<T>>; }));
  }
  builder.expect_operands(4);
  const Operation multiply = take_product(opcode, *type);
  const Value term = builder.compute(multiply, {builder.source(1, *type), builder.source(2, *type)});
  emit_sum(builder, multiply.types[0], term, builder.source(3, multiply.types[0]), false);
}

void decode_extreme(Builder& builder) {
  const std::optional<Type> type = integer_type(builder);
  if (!type) return;
  const bool is_min = builder.opcode().name() == "min";
  if (!type->is_pair) {
    builder.emit(
        by_integer(*type, [&]<class T>(T) { return is_min ? kOperation<least<T>> : kOperation<greatest<T>>; }));
  } else if (type->is_signed()) {
    builder.emit(is_min ? kOperation<on_halves<int16_t, least<int16_t>>>
                        : kOperation<on_halves<int16_t, greatest<int16_t>>>);
  } else {
    builder.emit(is_min ? kOperation<on_halves<uint16_t, least<uint16_t>>>
                        : kOperation<on_halves<uint16_t, greatest<uint16_t>>>);
  }
}

void decode_division(Builder& builder) {
  const std::optional<Type> type = integer_type(builder);
  if (!type) return;
  const bool is_div = builder.opcode().name() == "div";
  builder.emit(by_integer(*type, [&]<class T>(T) { return is_div ? kOperation<quotient<T>> : kOperation<rest<T>>; }));
}

void decode_sign(Builder& builder) {
  const std::optional<Type> type = integer_type(builder);
  if (!type) return;
  if (builder.opcode().name() == "neg")
    return builder.emit(by_width(*type, []<class T>(T) { return kOperation<opposite<T>>; }));
  builder.emit(by_integer(*type, []<class T>(T) { return kOperation<magnitude<std::make_signed_t<T>>>; }));
}

void decode_sad(Builder& builder) {
  const Type type = builder.opcode().take_type();
  builder.expect_operands(4);
  const Operation operation = by_integer(type, []<class T>(T) { return kOperation<distance<T>>; });
  const Value term = builder.compute(operation, {builder.source(1, type), builder.source(2, type)});
  emit_sum(builder, type, term, builder.source(3, type), false);
}

void decode_dp4a(Builder& builder) {
  const bool a_is_signed = builder.opcode().take_type().is_signed(),
             b_is_signed = builder.opcode().take_type().is_signed();
  if (a_is_signed)
    return builder.emit(b_is_signed ? kOperation<dot_of_bytes<int8_t, int8_t>>
                                    : kOperation<dot_of_bytes<int8_t, uint8_t>>);
  builder.emit(b_is_signed ? kOperation<dot_of_bytes<uint8_t, int8_t>> : kOperation<dot_of_bytes<uint8_t, uint8_t>>);
}

}  // namespace

void add_arithmetic(Decoders& table) {
  for (const char* name : {"add", "addc", "sub", "subc"}) table[name] = decode_add;
  for (const char* name : {"mad", "madc", "mad24"}) table[name] = decode_mad;
  table["mul"] = table["mul24"] = decode_mul;
  table["min"] = table["max"] = decode_extreme;
  table["div"] = table["rem"] = decode_division;
  table["neg"] = table["abs"] = decode_sign;
  table["sad"] = decode_sad;
  table["dp4a"] = decode_dp4a;
  for (const char* name : {"fma", "rcp", "sqrt", "rsqrt", "sin", "cos", "lg2", "ex2", "tanh", "copysign"}) {
    table[name] = [](Builder& builder) { decode_float(builder, builder.opcode().take_type()); };
  }
}

}  // namespace gpusim
