#include "gpusim/machine/instructions/formats.h"

namespace gpusim {
namespace {

// `dropped` is the fraction of a last place that does not fit, times 2^64.
bool rounds_away(Rounding rounding, bool is_negative, uint64_t kept, uint64_t dropped) {
  constexpr uint64_t kHalf = uint64_t{1} << 63;
  if (rounding == Rounding::kNearest) return dropped > kHalf || (dropped == kHalf && kept % 2 == 1);
  if (rounding == Rounding::kAway) return dropped >= kHalf;
  return dropped != 0 && rounding == (is_negative ? Rounding::kDown : Rounding::kUp);
}

}  // namespace

uint64_t encode(Narrowing how, bool is_negative, uint64_t significand, int exponent) {
  const Layout layout = layout_of(how.format);
  const uint64_t sign = is_negative ? layout.sign() : 0;
  if (significand == 0) return sign;
  const int top = exponent + 63 - std::countl_zero(significand);
  const int binade = std::max(top, 1 - layout.bias());
  const int shift = binade - layout.fraction_bits - exponent;
  const uint64_t kept = shift <= 0 ? significand << -shift : shift < 64 ? significand >> shift : 0;
  const uint64_t dropped = shift <= 0 ? 0 : shift <= 64 ? significand << (64 - shift) : 1;
  // The leading one of a normal number adds itself to the exponent, as does a carry out of the fraction.
  const uint64_t bits = (static_cast<uint64_t>(binade + layout.bias() - 1) << layout.fraction_bits) + kept +
                        rounds_away(how.rounding, is_negative, kept, dropped);
  if (bits <= layout.largest()) return sign | bits;
  const bool overflows = !how.stays_finite && rounds_away(how.rounding, is_negative, 0, ~uint64_t{0});
  return sign | (overflows ? layout.infinity() : layout.largest());
}

uint64_t encode(Narrowing how, double value) {
  const Layout layout = layout_of(how.format);
  const bool is_negative = std::signbit(value);
  if (std::isnan(value)) return layout.nan();
  if (std::isinf(value))
    return (is_negative ? layout.sign() : 0) | (how.stays_finite ? layout.largest() : layout.infinity());
  constexpr uint64_t kOne = uint64_t{1} << 52;
  const auto bits = std::bit_cast<uint64_t>(value);
  const auto biased = static_cast<int>(bits >> 52 & 0x7ff);
  return encode(how, is_negative, bits % kOne + (biased != 0 ? kOne : 0), std::max(biased, 1) - 1075);
}

double decode(Format format, uint64_t bits) {
  auto word = static_cast<uint32_t>(bits);
  if (format == Format::kF64) return std::bit_cast<double>(bits);
  if (format == Format::kE4M3) word = to_f32<Format::kE4M3>(word);
  if (format == Format::kE5M2) word = to_f32<Format::kE5M2>(word);
  if (format == Format::kF16) word = to_f32<Format::kF16>(word);
  if (format == Format::kBF16) word = to_f32<Format::kBF16>(word);
  return std::bit_cast<float>(word);
}

}  // namespace gpusim
