// Arithmetic in f16 and bf16, alone or in pairs: computed in f64 and rounded once.
#include "gpusim/machine/instructions/formats.h"
#include "gpusim/machine/instructions/instruction_set.h"

namespace gpusim {
namespace {

enum class HalfKind : uint8_t { kAdd, kSub, kMul, kFma, kNeg, kAbs, kMin, kMax, kEx2, kTanh };

struct HalfOperation {
  HalfKind kind;
  Format format;
  bool is_pair, flushes, saturates, rectifies, propagates_nan;
};

// An inexact sum gets an odd last bit, so that a second rounding cannot mistake it for a tie.
double sum_to_odd(double a, double b) {
  const double sum = a + b, b_part = sum - a;
  const double error = (a - (sum - b_part)) + (b - b_part);
  if (!std::isfinite(sum) || error == 0 || std::bit_cast<uint64_t>(sum) % 2 == 1) return sum;
  return std::nextafter(sum, error > 0 ? INFINITY : -INFINITY);
}

double compute(const HalfOperation& operation, double a, double b, double c) {
  switch (operation.kind) {
    case HalfKind::kAdd:
      return a + b;
    case HalfKind::kSub:
      return a - b;
    case HalfKind::kMul:
      return a * b;
    case HalfKind::kFma:
      return sum_to_odd(a * b, c);
    case HalfKind::kNeg:
      return -a;
    case HalfKind::kAbs:
      return std::fabs(a);
    case HalfKind::kMin:
      return operation.propagates_nan ? extreme<double, true, true>(a, b) : extreme<double, true, false>(a, b);
    case HalfKind::kMax:
      return operation.propagates_nan ? extreme<double, false, true>(a, b) : extreme<double, false, false>(a, b);
    case HalfKind::kEx2:
      return std::exp2(a);
    case HalfKind::kTanh:
      return std::tanh(a);
  }
  return NAN;
}

uint32_t compute_half(const HalfOperation& operation, uint32_t a, uint32_t b, uint32_t c) {
  const Layout layout = layout_of(operation.format);
  const auto flush = [&](uint64_t bits) {
    return static_cast<uint32_t>(operation.flushes && (bits & layout.infinity()) == 0 ? bits & layout.sign() : bits);
  };
  const auto read = [&](uint32_t bits) { return decode(operation.format, flush(bits & 0xffff)); };
  double result = compute(operation, read(a), read(b), read(c));
  if (operation.saturates) result = result > 0 ? std::min(result, 1.0) : 0;
  if (operation.rectifies && result <= 0) result = 0;
  return flush(encode({operation.format}, result));
}

void run_half(Warp& warp, const Instruction& instruction, Mask lanes) {
  const auto operation = instruction.detail<HalfOperation>();
  const Lanes<uint32_t> a(warp, instruction.operands[1]), b(warp, instruction.operands[2]),
      c(warp, instruction.operands[3]);
  auto* const target = warp.out<uint32_t>(instruction.operands[0]);
  for_lanes(lanes, [&](unsigned lane) {
    const uint32_t high = operation.is_pair ? compute_half(operation, a[lane] >> 16, b[lane] >> 16, c[lane] >> 16) : 0;
    target[lane] = high << 16 | compute_half(operation, a[lane], b[lane], c[lane]);
  });
}

}  // namespace

void decode_half(Builder& builder, Type type) {
  struct Form {
    std::string_view name;
    HalfKind kind;
    size_t sources;
  };
  static constexpr Form kForms[] = {{"add", HalfKind::kAdd, 2},  {"sub", HalfKind::kSub, 2}, {"mul", HalfKind::kMul, 2},
                                    {"fma", HalfKind::kFma, 3},  {"neg", HalfKind::kNeg, 1}, {"abs", HalfKind::kAbs, 1},
                                    {"min", HalfKind::kMin, 2},  {"max", HalfKind::kMax, 2}, {"ex2", HalfKind::kEx2, 1},
                                    {"tanh", HalfKind::kTanh, 1}};
  Opcode& opcode = builder.opcode();
  const Form* const form =
      std::find_if(std::begin(kForms), std::end(kForms), [&](const Form& f) { return f.name == opcode.name(); });
  if (form == std::end(kForms)) refuse_type();
  opcode.take(form->kind >= HalfKind::kEx2 ? "approx" : "rn");
  builder.expect_operands(1 + form->sources);
  const auto source = [&](size_t i) { return builder.source(std::min(i, form->sources), type); };
  builder.emit(run_half, {builder.target(0, type), source(1), source(2), source(3)})
      .instruction.set_detail(HalfOperation{form->kind, type.format, type.is_pair, opcode.take("ftz"),
                                            opcode.take("sat"), opcode.take("relu"), opcode.take("NaN")});
}

}  // namespace gpusim
