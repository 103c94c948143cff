#include "gpusim/machine/ptx/type.h"

#include <utility>

namespace gpusim {

std::optional<Type> type_named(std::string_view name) {
  if (name.size() < 2) return {};
  if (name[0] == 'b' || name[0] == 'u' || name[0] == 's') {
    const Type::Kind kind = name[0] == 'b' ? Type::kBits : name[0] == 'u' ? Type::kUnsigned : Type::kSigned;
    const std::string_view size = name.substr(1);
    const uint8_t bits = size == "32" ? 32 : size == "64" ? 64 : size == "16" ? 16 : size == "8" ? 8 : 0;
    if (bits != 0) return Type{kind, bits};
  }
  static constexpr std::pair<std::string_view, Type> kOthers[] = {
      {"f32", kF32},
      {"f64", kF64},
      {"pred", kPred},
      {"f16", {Type::kFloat, 16, Format::kF16}},
      {"f16x2", {Type::kFloat, 32, Format::kF16, true}},
      {"bf16", {Type::kFloat, 16, Format::kBF16}},
      {"bf16x2", {Type::kFloat, 32, Format::kBF16, true}},
      {"e4m3x2", {Type::kFloat, 16, Format::kE4M3, true}},
      {"e5m2x2", {Type::kFloat, 16, Format::kE5M2, true}},
      {"u16x2", {Type::kUnsigned, 32, Format::kF32, true}},
      {"s16x2", {Type::kSigned, 32, Format::kF32, true}},
      {"tf32", {Type::kFloat, 32, Format::kTF32}},
  };
  for (const auto& [spelling, type] : kOthers) {
    if (name == spelling) return type;
  }
  return {};
}

}  // namespace gpusim
