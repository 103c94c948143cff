// cvt: one general routine, and quick forms of the conversions that inner loops use.
#include "gpusim/machine/instructions/formats.h"
#include "gpusim/machine/instructions/instruction_set.h"

namespace gpusim {
namespace {

struct Conversion {
  Type to, from;
  Rounding rounding : 3;
  bool to_whole : 1, flushes : 1, saturates : 1, stays_finite : 1, rectifies : 1;
  bool source_is_wide : 1, target_is_wide : 1;
};

uint64_t extended(uint64_t bits, Type type) {
  const int spare = 64 - type.bits;
  return type.is_signed() ? static_cast<uint64_t>(static_cast<int64_t>(bits << spare) >> spare)
                          : bits << spare >> spare;
}

uint64_t highest_of(Type type) { return ~uint64_t{0} >> (64 - type.bits + type.is_signed()); }
uint64_t lowest_of(Type type) { return type.is_signed() ? ~highest_of(type) : 0; }

uint64_t from_integer(const Conversion& how, uint64_t bits) {
  const uint64_t value = extended(bits, how.from);
  const bool is_negative = how.from.is_signed() && static_cast<int64_t>(value) < 0;
  if (how.to.is_float()) {
    if (how.saturates) return encode({how.to.format}, is_negative || value == 0 ? 0.0 : 1.0);
    return encode({how.to.format, how.rounding}, is_negative, is_negative ? -value : value, 0);
  }
  if (!how.saturates) return extended(value, how.to);
  if (!is_negative) return std::min(value, highest_of(how.to));
  return how.to.is_signed() ? std::max(value, lowest_of(how.to)) : 0;
}

double whole(double value, Rounding rounding) {
  if (rounding == Rounding::kNearest) return std::nearbyint(value);
  return rounding == Rounding::kZero   ? std::trunc(value)
         : rounding == Rounding::kDown ? std::floor(value)
                                       : std::ceil(value);
}

uint64_t to_integer(const Conversion& how, double value) {
  // NaN gives 0, except where either side has 64 bits: then it gives the top bit alone.
  if (std::isnan(value))
    return how.to.bits == 64 || how.from.bits == 64 ? extended(uint64_t{1} << (how.to.bits - 1), how.to) : 0;
  if (value >= std::ldexp(1.0, how.to.bits - how.to.is_signed())) return highest_of(how.to);
  if (value <= static_cast<double>(static_cast<int64_t>(lowest_of(how.to)))) return lowest_of(how.to);
  return value < 0 ? static_cast<uint64_t>(static_cast<int64_t>(value)) : static_cast<uint64_t>(value);
}

uint64_t from_float(const Conversion& how, uint64_t bits) {
  const auto flush = [&](Type type, uint64_t word) {
    return how.flushes && type.is(Format::kF32) && (word & 0x7f80'0000) == 0 ? word & 0x8000'0000 : word;
  };
  double value = decode(how.from.format, flush(how.from, bits));
  if (how.to_whole) value = whole(value, how.rounding);
  if (!how.to.is_float()) return to_integer(how, value);
  if (how.saturates) value = value > 0 ? std::min(value, 1.0) : 0;
  if (how.rectifies && value <= 0) value = 0;
  return flush(how.to, encode({how.to.format, how.rounding, how.stays_finite}, value))
         << (how.to.is(Format::kTF32) ? 13 : 0);
}

void convert(Warp& warp, const Instruction& instruction, Mask lanes) {
  const auto how = instruction.detail<Conversion>();
  const Place target = instruction.operands[0], first = instruction.operands[1], second = instruction.operands[2];
  const auto read = [&](Place place, unsigned lane) {
    return how.source_is_wide ? warp.in<uint64_t>(place)[lane] : warp.in<uint32_t>(place)[lane];
  };
  for_lanes(lanes, [&](unsigned lane) {
    uint64_t result = read(first, lane);
    if (how.to.is_pair) {
      const uint64_t high = how.from.is_pair ? result >> how.from.bits / 2 : result;
      result = from_float(how, high) << how.to.bits / 2 | from_float(how, read(second, lane));
    } else {
      result = how.from.is_float() ? from_float(how, result) : from_integer(how, result);
    }
    if (how.target_is_wide) {
      warp.out<uint64_t>(target)[lane] = result;
    } else {
      warp.out<uint32_t>(target)[lane] = static_cast<uint32_t>(result);
    }
  });
}

// Keeps the bits of `kept`, and extends from the bit `sign`, which may be 0.
template <class To, class From>
To resized(From value, To kept, To sign) {
  return ((static_cast<To>(value) & kept) ^ sign) - sign;
}

template <class To, class From>
To cast(From value) {
  return static_cast<To>(value);
}
template <Format F>
uint32_t widen(uint32_t bits) {
  return to_f32<F>(bits);
}
template <Format F>
uint32_t widen_upper(uint32_t bits) {
  return to_f32<F>(bits >> 16);
}
template <Format F>
uint32_t narrow(uint32_t bits) {
  return from_f32<F>(bits);
}

template <Format F>
inline uint32_t narrow_pair(uint32_t high, uint32_t low) {
  return from_f32<F>(high) << layout_of(F).bits() | from_f32<F>(low);
}

template <Format F>
inline uint32_t widen_pair(uint32_t bytes) {
  return narrow_pair<Format::kF16>(to_f32<F>(bytes >> 8), to_f32<F>(bytes));
}

Handler quick_form(const Conversion& how) {
  using enum Format;
  const Type to = how.to, from = how.from;
  if (how.rounding != Rounding::kNearest || how.to_whole || how.flushes || how.saturates || how.rectifies ||
      how.source_is_wide != (from.bits == 64) || how.target_is_wide != (to.bits == 64)) {
    return nullptr;
  }
  if (from.is(kF32) && how.stays_finite) {
    return to.is(kE4M3)   ? Lanewise<narrow_pair<kE4M3>>::run
           : to.is(kE5M2) ? Lanewise<narrow_pair<kE5M2>>::run
                          : nullptr;
  }
  if (how.stays_finite) return nullptr;
  if (from.is(kF32) && to.is(kF16)) return to.is_pair ? Lanewise<narrow_pair<kF16>>::run : Lanewise<narrow<kF16>>::run;
  if (from.is(kF32) && to.is(kBF16))
    return to.is_pair ? Lanewise<narrow_pair<kBF16>>::run : Lanewise<narrow<kBF16>>::run;
  if (to.is(kF32) && from.is_half()) return from.is(kF16) ? Lanewise<widen<kF16>>::run : Lanewise<widen<kBF16>>::run;
  if (to.is(kF16) && from.is(kE4M3)) return Lanewise<widen_pair<kE4M3>>::run;
  if (to.is(kF16) && from.is(kE5M2)) return Lanewise<widen_pair<kE5M2>>::run;
  if (to.is(kF64) && from.is(kF32)) return Lanewise<cast<double, float>>::run;
  if (to.is(kF32) && from.is_integer() && from.bits == 32) {
    return from.is_signed() ? Lanewise<cast<float, int32_t>>::run : Lanewise<cast<float, uint32_t>>::run;
  }
  return nullptr;
}

void emit_resize(Builder& builder, Value target, Value source, Type type) {
  const bool from_wide = source.width == Width::kWide;
  const Handler run =
      target.width == Width::kWide
          ? (from_wide ? Lanewise<resized<uint64_t, uint64_t>>::run : Lanewise<resized<uint64_t, uint32_t>>::run)
          : (from_wide ? Lanewise<resized<uint32_t, uint64_t>>::run : Lanewise<resized<uint32_t, uint32_t>>::run);
  const uint64_t sign = type.is_signed() ? uint64_t{1} << (type.bits - 1) : 0;
  builder.emit(run, {target, source, builder.constant(highest_of(type) | sign, target.width),
                     builder.constant(sign, target.width)});
}

Conversion take_conversion(Opcode& opcode) {
  Conversion how{};
  how.to = opcode.take_type();
  how.from = opcode.take_type();
  if (how.to.bits < 8 || how.from.bits < 8 || (how.from.is_pair && !how.to.is_pair) ||
      (how.to.is_pair && !(how.to.is_float() && how.from.is_float()))) {
    refuse_type();
  }
  const int whole_rounding = how.from.is_float() ? opcode.take_one_of({"rni", "rzi", "rmi", "rpi"}) : -1;
  how.to_whole = whole_rounding >= 0;
  if (how.from.is_float() && !how.to.is_float() && !how.to_whole) throw Unreadable("expected a modifier such as .rzi");
  if (how.to.is_float() || how.from.is_float()) {
    how.rounding = static_cast<Rounding>(
        how.to_whole ? whole_rounding : std::max(0, opcode.take_one_of({"rn", "rz", "rm", "rp", "rna"})));
    how.flushes = opcode.take("ftz");
    how.stays_finite = opcode.take("satfinite");
    how.rectifies = opcode.take("relu");
  }
  how.saturates = opcode.take("sat");
  return how;
}

void decode_cvt(Builder& builder) {
  Conversion how = take_conversion(builder.opcode());
  const bool has_two_sources = how.to.is_pair && !how.from.is_pair;
  builder.expect_operands(has_two_sources ? 3 : 2);
  const Value target = builder.target(builder.operand(0), how.to, true);
  const Value first = builder.source(builder.operand(1), how.from, true);
  const Value second = has_two_sources ? builder.source(2, how.from) : first;
  if (second.width != first.width) refuse_type();
  how.source_is_wide = first.width == Width::kWide;
  how.target_is_wide = target.width == Width::kWide;

  // One extension does it, unless a signed value grows into an unsigned type that is narrower than its register.
  const bool extends_twice = how.from.is_signed() && !how.to.is_signed() && how.from.bits < how.to.bits &&
                             how.to.bits < (how.target_is_wide ? 64 : 32);
  if (how.to.is_integer() && how.from.is_integer() && !how.saturates && !extends_twice) {
    return emit_resize(builder, target, first, how.from.bits < how.to.bits ? how.from : how.to);
  }
  const Handler quick = quick_form(how);
  builder.emit(quick != nullptr ? quick : convert, {target, first, second}).instruction.set_detail(how);
}

}  // namespace

Value widened(Builder& builder, Value halves, Format format, bool upper) {
  if (format == Format::kF16)
    return builder.compute(upper ? kOperation<widen_upper<Format::kF16>> : kOperation<widen<Format::kF16>>, {halves});
  return builder.compute(upper ? kOperation<widen_upper<Format::kBF16>> : kOperation<widen<Format::kBF16>>, {halves});
}

void add_conversions(Decoders& table) { table["cvt"] = decode_cvt; }

}  // namespace gpusim
