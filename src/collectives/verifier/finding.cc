#include "collectives/verifier/finding.h"

namespace sennit::verifier {

std::string describe(const Place& place) {
  std::string text = fmt::format("rank {}", place.rank);
  if (place.lane != kNone) text += fmt::format(", lane {}", place.lane);
  if (place.move != kNone) text += fmt::format(", move {}", place.move);
  if (place.block != kNone) text += fmt::format(", block {}", place.block);
  return text;
}

void throw_finding(Flaw flaw, const Place& place, fmt::string_view format, fmt::format_args args) {
  throw Finding{flaw, place, fmt::format("{}: {}.", describe(place), fmt::vformat(format, args))};
}

}  // namespace sennit::verifier
