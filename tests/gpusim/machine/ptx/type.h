#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace gpusim {

enum class Format : uint8_t { kE4M3, kE5M2, kF16, kBF16, kTF32, kF32, kF64 };

struct Type {
  enum Kind : uint8_t { kBits, kUnsigned, kSigned, kFloat, kPredicate };
  Kind kind = kBits;
  uint8_t bits = 0;  // of both halves, for a pair
  Format format = Format::kF32;
  bool is_pair = false;

  bool is_float() const { return kind == kFloat; }
  bool is_signed() const { return kind == kSigned; }
  bool is_integer() const { return kind <= kSigned; }
  bool is(Format other) const { return is_float() && format == other; }
  bool is_half() const { return is(Format::kF16) || is(Format::kBF16); }
  unsigned bytes() const { return bits / 8U; }
};

inline constexpr Type kPred{Type::kPredicate, 1};
inline constexpr Type kB32{Type::kBits, 32};
inline constexpr Type kB64{Type::kBits, 64};
inline constexpr Type kF32{Type::kFloat, 32, Format::kF32};
inline constexpr Type kF64{Type::kFloat, 64, Format::kF64};

// `name` has no dot.
std::optional<Type> type_named(std::string_view name);

}  // namespace gpusim
