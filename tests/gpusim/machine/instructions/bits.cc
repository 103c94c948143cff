// Logic, shifts and bit fields.
#include <algorithm>

#include "gpusim/machine/instructions/instruction_set.h"

namespace gpusim {
namespace {

template <class T>
constexpr uint32_t kBits = 8 * sizeof(T);

template <class T>
T both(T a, T b) {
  return a & b;
}
template <class T>
T either(T a, T b) {
  return a | b;
}
template <class T>
T one_of(T a, T b) {
  return a ^ b;
}
template <class T>
T inverse(T a) {
  return ~a;
}
template <class T>
T is_zero(T a) {
  return a == 0;
}
template <class T>
uint32_t ones(T a) {
  return std::popcount(a);
}
template <class T>
uint32_t leading_zeros(T a) {
  return std::countl_zero(a);
}
template <class T>
T shifted_left(T a, uint32_t by) {
  return (a << by % kBits<T>)&-T{by < kBits<T>};
}

template <class T>
T shifted_right(T a, uint32_t by) {
  const auto shifted = static_cast<T>(a >> std::min(by, kBits<T> - 1));
  return std::is_signed_v<T> || by < kBits<T> ? shifted : 0;
}

template <class T>
T low_bits(uint32_t count) {
  return shifted_left(T{1}, count) - 1;
}

template <class T>
T reversed(T a) {
  T result = 0;
  for (uint32_t i = 0; i < kBits<T>; ++i) result = result << 1 | (a >> i & 1);
  return result;
}

template <class T, bool AsShift>
uint32_t highest_bit(T a) {
  const Word<T> bits = to_word(static_cast<T>(a < T{1} && a != 0 ? ~a : a));
  if (bits == 0) return ~0U;
  return AsShift ? std::countl_zero(bits) : kBits<T> - 1 - std::countl_zero(bits);
}

template <class T>
Word<T> field(T a, uint32_t start, uint32_t length) {
  const Word<T> mask = low_bits<Word<T>>(length & 0xff);
  const Word<T> bits = to_word(shifted_right(a, start & 0xff)) & mask;
  return std::is_signed_v<T> && (bits & ~(mask >> 1)) != 0 ? bits | ~mask : bits;
}

template <class T>
T with_field(T a, T into, uint32_t start, uint32_t length) {
  const T mask = shifted_left(low_bits<T>(length & 0xff), start & 0xff);
  return (into & ~mask) | (shifted_left(a, start & 0xff) & mask);
}

template <bool Left, bool Clamps>
uint32_t funnel(uint32_t low, uint32_t high, uint32_t amount) {
  const uint32_t by = Clamps ? std::min(amount, 32U) : amount % 32;
  return Left ? shifted_left(high, by) | shifted_right(low, 32 - by)
              : shifted_right(low, by) | shifted_left(high, 32 - by);
}

[[gnu::always_inline]] inline uint32_t picked_byte(uint32_t a, uint32_t b, uint32_t selector) {
  const uint32_t from_b = -(selector >> 2 & 1), as_sign = -(selector >> 3 & 1);
  const uint32_t byte = ((a & ~from_b) | (b & from_b)) >> 8 * (selector & 3) & 0xff;
  return ((byte & ~as_sign) | (-(byte >> 7) & as_sign)) & 0xff;
}

inline uint32_t permuted(uint32_t a, uint32_t b, uint32_t selectors) {
  return picked_byte(a, b, selectors) | picked_byte(a, b, selectors >> 4) << 8 |
         picked_byte(a, b, selectors >> 8) << 16 | picked_byte(a, b, selectors >> 12) << 24;
}

// A mode of prmt is four sets of selectors, of which two bits choose one.
uint32_t selectors_of_mode(uint64_t mode, uint32_t choice) { return mode >> 16 * (choice & 3) & 0xffff; }

inline uint32_t looked_up(uint32_t a, uint32_t b, uint32_t c, uint32_t table) {
  const auto pick = [](uint32_t by, uint32_t set, uint32_t clear) { return (by & set) | (~by & clear); };
  const auto pair = [&](int row) { return pick(c, -(table >> (row + 1) & 1), -(table >> row & 1)); };
  return pick(a, pick(b, pair(6), pair(4)), pick(b, pair(2), pair(0)));
}

template <bool Clamps>
uint32_t bit_mask(uint32_t start, uint32_t length) {
  return shifted_left(low_bits<uint32_t>(Clamps ? length : length % 32), Clamps ? start : start % 32);
}

template <class T, bool Clamps>
uint32_t zero_or_sign_extended(T a, uint32_t length) {
  return field(a, 0, Clamps ? std::min(length, 32U) : length % 32);
}

template <Mask (*F)(Mask, Mask)>
void combine_predicates(Warp& warp, const Instruction& instruction, Mask lanes) {
  warp.set_predicate(instruction.operands[0], lanes,
                     F(*warp.in<Mask>(instruction.operands[1]), *warp.in<Mask>(instruction.operands[2])));
}

template <auto Narrow, auto Wide>
void decode_logic(Builder& builder) {
  const Type type = builder.opcode().take_type();
  if (type.kind == Type::kPredicate) return builder.emit({combine_predicates<Narrow>, 3, {kPred, kPred, kPred}});
  builder.emit(type.bits == 64 ? kOperation<Wide> : kOperation<Narrow>);
}

void decode_not(Builder& builder) {
  const Type type = builder.opcode().take_type();
  if (type.kind != Type::kPredicate)
    return builder.emit(by_width(type, []<class T>(T) { return kOperation<inverse<T>>; }));
  builder.expect_operands(2);
  builder.emit(combine_predicates<one_of<Mask>>,
               {builder.target(0, kPred), builder.source(1, kPred), builder.constant(1, Width::kPredicate)});
}

Type take_long_type(Builder& builder) {
  const Type type = builder.opcode().take_type();
  if (!type.is_integer() || type.bits < 32) refuse_type();
  return type;
}

template <auto Narrow, auto Wide>
void decode_long(Builder& builder) {
  builder.emit(take_long_type(builder).bits == 64 ? kOperation<Wide> : kOperation<Narrow>);
}

template <class Pick>
Operation by_long_integer(Builder& builder, Pick pick) {
  const Type type = take_long_type(builder);
  return by_width(type, [&]<class T>(T) { return type.is_signed() ? pick(std::make_signed_t<T>{}) : pick(T{}); });
}

void decode_bfind(Builder& builder) {
  const bool as_shift = builder.opcode().take("shiftamt");
  builder.emit(by_long_integer(builder, [&]<class T>(T) {
    return as_shift ? kOperation<highest_bit<T, true>> : kOperation<highest_bit<T, false>>;
  }));
}

void decode_shf(Builder& builder) {
  Opcode& opcode = builder.opcode();
  opcode.need_one_of({"b32"});
  const bool left = opcode.need_one_of({"r", "l"}) == 1, clamps = opcode.need_one_of({"wrap", "clamp"}) == 1;
  if (left) return builder.emit(clamps ? kOperation<funnel<true, true>> : kOperation<funnel<true, false>>);
  builder.emit(clamps ? kOperation<funnel<false, true>> : kOperation<funnel<false, false>>);
}

void decode_prmt(Builder& builder) {
  static constexpr uint64_t kModes[] = {0x6543'5432'4321'3210, 0x0123'7012'6701'5670, 0x3333'2222'1111'0000,
                                        0x3333'3222'3211'3210, 0x3210'2210'1110'0000, 0x3232'1010'3232'1010};
  builder.opcode().need_one_of({"b32"});
  const int mode = builder.opcode().take_one_of({"f4e", "b4e", "rc8", "ecl", "ecr", "rc16"});
  if (mode < 0) return builder.emit(kOperation<permuted>);
  builder.expect_operands(4);
  const Value selectors = builder.compute(kOperation<selectors_of_mode>,
                                          {builder.constant(kModes[mode], Width::kWide), builder.source(3, kB32)});
  builder.emit(kOperation<permuted>.run,
               {builder.target(0, kB32), builder.source(1, kB32), builder.source(2, kB32), selectors});
}

void decode_szext(Builder& builder) {
  const bool is_signed = builder.opcode().need_one_of({"u32", "s32"}) == 1;
  const bool clamps = builder.opcode().need_one_of({"wrap", "clamp"}) == 1;
  if (is_signed)
    return builder.emit(clamps ? kOperation<zero_or_sign_extended<int32_t, true>>
                               : kOperation<zero_or_sign_extended<int32_t, false>>);
  builder.emit(clamps ? kOperation<zero_or_sign_extended<uint32_t, true>>
                      : kOperation<zero_or_sign_extended<uint32_t, false>>);
}

}  // namespace

Value negation(Builder& builder, Value predicate) {
  return builder.compute({combine_predicates<one_of<Mask>>, 3, {kPred}},
                         {predicate, builder.constant(1, Width::kPredicate)});
}

void add_bits(Decoders& table) {
  table["and"] = decode_logic<both<uint32_t>, both<uint64_t>>;
  table["or"] = decode_logic<either<uint32_t>, either<uint64_t>>;
  table["xor"] = decode_logic<one_of<uint32_t>, one_of<uint64_t>>;
  table["not"] = decode_not;
  table["popc"] = decode_long<ones<uint32_t>, ones<uint64_t>>;
  table["clz"] = decode_long<leading_zeros<uint32_t>, leading_zeros<uint64_t>>;
  table["brev"] = decode_long<reversed<uint32_t>, reversed<uint64_t>>;
  table["bfi"] = decode_long<with_field<uint32_t>, with_field<uint64_t>>;
  table["bfind"] = decode_bfind;
  table["shf"] = decode_shf;
  table["prmt"] = decode_prmt;
  table["szext"] = decode_szext;
  table["bfe"] = [](Builder& b) { b.emit(by_long_integer(b, []<class T>(T) { return kOperation<field<T>>; })); };
  table["cnot"] = [](Builder& b) {
    b.emit(by_integer(b.opcode().take_type(), []<class T>(T) { return kOperation<is_zero<std::make_unsigned_t<T>>>; }));
  };
  table["shl"] = [](Builder& b) {
    b.emit(by_width(b.opcode().take_type(), []<class T>(T) { return kOperation<shifted_left<T>>; }));
  };
  table["shr"] = [](Builder& b) {
    b.emit(by_integer(b.opcode().take_type(), []<class T>(T) { return kOperation<shifted_right<T>>; }));
  };
  table["lop3"] = [](Builder& b) {
    b.opcode().need_one_of({"b32"});
    b.emit(kOperation<looked_up>);
  };
  table["bmsk"] = [](Builder& b) {
    b.opcode().need_one_of({"b32"});
    b.emit(b.opcode().need_one_of({"wrap", "clamp"}) == 1 ? kOperation<bit_mask<true>> : kOperation<bit_mask<false>>);
  };
}

}  // namespace gpusim
