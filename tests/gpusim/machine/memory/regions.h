#pragma once

#include <deque>

#include "gpusim/machine/memory/access.h"

namespace gpusim {

// The allocations that a grid has touched. They stay mapped until it ends, for its stores may land that late.
class Regions {
 public:
  explicit Regions(const AddressSpace* space) : space_(space) {}

  const Region* find(uint64_t address) {
    const Region* const recent = recent_[slot_of(address)];
    return recent != nullptr && is_usable(*recent, address) ? recent : search(address);
  }
  // After `find` has failed.
  const std::string& why_not() const { return why_not_; }

 private:
  static constexpr size_t kRecent = 64;

  static size_t slot_of(uint64_t address) { return (address >> 12) * 0x9e37'79b9'7f4a'7c15 >> 58; }
  static bool is_usable(const Region& region, uint64_t address) {
    return address >= region.begin && address < region.end && !(region.freed && region.freed->load());
  }
  const Region* search(uint64_t address);

  const AddressSpace* space_;
  std::deque<Region> known_;
  std::array<const Region*, kRecent> recent_{};
  std::string why_not_;
};

}  // namespace gpusim
