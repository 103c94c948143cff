#include "gpusim/machine/memory/regions.h"

#include <charconv>

namespace gpusim {

std::string hex(uint64_t address) {
  char digits[16];
  return "0x" + std::string(digits, std::to_chars(digits, digits + sizeof digits, address, 16).ptr);
}

const Region* Regions::search(uint64_t address) {
  for (const Region& region : known_) {
    if (is_usable(region, address)) return recent_[slot_of(address)] = &region;
  }
  why_not_ = "The launch has no memory.";
  std::optional<Region> region = space_ != nullptr ? space_->find(address, why_not_) : std::nullopt;
  if (!region) return nullptr;
  if (!is_usable(*region, address)) {
    why_not_ = address >= region->begin && address < region->end ? "The allocation has been freed."
                                                                 : "It lies outside the nearest allocation.";
    return nullptr;
  }
  if ((reinterpret_cast<uint64_t>(region->bytes) - region->begin) % kMostAccessBytes != 0) {
    why_not_ = "The runtime keeps the allocation at an address with another alignment.";
    return nullptr;
  }
  return recent_[slot_of(address)] = &known_.emplace_back(std::move(*region));
}

}  // namespace gpusim
