// Arithmetic in f32 and f64. Approximate instructions give the host's result, which is within their bounds.
#include <cfenv>

#include "gpusim/machine/instructions/formats.h"
#include "gpusim/machine/instructions/instruction_set.h"

namespace gpusim {
namespace {

// Every NaN that a GPU computes in f32 has the same bits.
template <class T>
[[gnu::always_inline]] inline T tidied(T value) {
  if constexpr (sizeof(T) == 8) {
    return value;
  } else {
    const uint32_t is_nan = -uint32_t{std::isnan(value)};
    return std::bit_cast<float>((std::bit_cast<uint32_t>(value) & ~is_nan) | is_nan >> 1);
  }
}

template <class T>
T real_sum(T a, T b) {
  return tidied(a + b);
}
template <class T>
T real_difference(T a, T b) {
  return tidied(a - b);
}
template <class T>
T real_product(T a, T b) {
  return tidied(a * b);
}
template <class T>
T real_quotient(T a, T b) {
  return tidied(a / b);
}
template <class T>
T fused(T a, T b, T c) {
  return tidied(std::fma(a, b, c));
}
template <class T>
T real_opposite(T a) {
  return -a;
}
template <class T>
T real_magnitude(T a) {
  return std::fabs(a);
}
template <class T>
T with_sign(T sign, T a) {
  return std::copysign(a, sign);
}
template <class T>
T reciprocal(T a) {
  return tidied(1 / a);
}
template <class T>
T root(T a) {
  return tidied(std::sqrt(a));
}
template <class T>
T reciprocal_root(T a) {
  return tidied(1 / std::sqrt(a));
}
float sine(float a) { return tidied(std::sin(a)); }
float cosine(float a) { return tidied(std::cos(a)); }
float logarithm(float a) { return tidied(std::log2(a)); }
float power(float a) { return tidied(std::exp2(a)); }
float hyperbolic_tangent(float a) { return tidied(std::tanh(a)); }
float saturated(float a) { return a > 0 ? std::min(a, 1.0F) : 0; }
uint32_t without_subnormals(uint32_t bits) { return (bits & 0x7f80'0000) == 0 ? bits & 0x8000'0000 : bits; }

struct Directed {
  Handler run;
};

void run_directed(Warp& warp, const Instruction& instruction, Mask lanes) {
  std::fesetround(static_cast<int>(instruction.immediate));
  instruction.detail<Directed>().run(warp, instruction, lanes);
  std::fesetround(FE_TONEAREST);
}

template <class T>
Operation take_operation(Opcode& opcode) {
  const std::string_view name = opcode.name();
  if (name == "min" || name == "max") {
    const bool propagates = opcode.take("NaN");
    if (name == "min") return propagates ? kOperation<extreme<T, true, true>> : kOperation<extreme<T, true, false>>;
    return propagates ? kOperation<extreme<T, false, true>> : kOperation<extreme<T, false, false>>;
  }
  if (name == "add") return kOperation<real_sum<T>>;
  if (name == "sub") return kOperation<real_difference<T>>;
  if (name == "mul") return kOperation<real_product<T>>;
  if (name == "fma" || name == "mad") return kOperation<fused<T>>;
  if (name == "neg") return kOperation<real_opposite<T>>;
  if (name == "abs") return kOperation<real_magnitude<T>>;
  if (name == "copysign") return kOperation<with_sign<T>>;
  opcode.take_one_of({"approx", "full"});
  if (name == "div") return kOperation<real_quotient<T>>;
  if (name == "rcp") return kOperation<reciprocal<T>>;
  if (name == "sqrt") return kOperation<root<T>>;
  if (name == "rsqrt") return kOperation<reciprocal_root<T>>;
  if (sizeof(T) == 8) refuse_type();
  if (name == "sin") return kOperation<sine>;
  if (name == "cos") return kOperation<cosine>;
  if (name == "lg2") return kOperation<logarithm>;
  if (name == "ex2") return kOperation<power>;
  if (name == "tanh") return kOperation<hyperbolic_tangent>;
  refuse_type();
}

}  // namespace

Value flushed(Builder& builder, Value f32) { return builder.compute(kOperation<without_subnormals>, {f32}); }

void decode_float(Builder& builder, Type type) {
  if (type.is_half()) return decode_half(builder, type);
  Opcode& opcode = builder.opcode();
  const Operation operation = by_float(type, [&]<class T>(T) { return take_operation<T>(opcode); });
  const int rounding = opcode.take_one_of({"rn", "rz", "rm", "rp"});
  // In f64, only approximations have .ftz.
  const bool flushes = opcode.take("ftz") && type.bits == 32, saturates = type.bits == 32 && opcode.take("sat");
  builder.expect_operands(operation.count);

  const Value target = builder.target(0, type);
  std::array<Value, 6> values{target};
  for (size_t i = 1; i < operation.count; ++i) {
    values[i] = flushes ? flushed(builder, builder.source(i, type)) : builder.source(i, type);
  }
  Step& step = builder.emit(rounding > 0 ? run_directed : operation.run, {});
  step.operands = values;
  if (rounding > 0) {
    step.instruction.immediate = std::array{FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD}[rounding];
    step.instruction.set_detail(Directed{operation.run});
  }
  if (flushes) builder.emit(kOperation<without_subnormals>.run, {target, target.read()});
  if (saturates) builder.emit(kOperation<saturated>.run, {target, target.read()});
}

}  // namespace gpusim
