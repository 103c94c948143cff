#include "gpusim/machine/memory/route.h"

#include "gpusim/machine/execute/grid.h"
#include "gpusim/machine/instructions/lanewise.h"

namespace gpusim {
namespace {

constexpr uint64_t kOffsetBits = 0xffff'ffff;

struct Span {
  Space space;
  const char* name;
  uint64_t begin, bytes;
  const std::byte* memory;
  size_t lane_stride = 0;
  const Region* region = nullptr;
};

[[noreturn]] void refuse(Fault::Kind kind, const Access& access, unsigned lane, bool writes, const std::string& why) {
  const uint64_t address = access.addresses[lane];
  throw Violation{kind, lane,
                  std::string(writes ? "it writes " : "it reads ") + std::to_string(access.bytes) + " bytes at " +
                      (address >= kSharedWindow && address <= kParamWindow + kOffsetBits
                           ? "offset " + std::to_string(address & kOffsetBits)
                           : hex(address)) +
                      ". " + why};
}

Span span_of(Warp& warp, const Access& access, unsigned lane, bool writes) {
  Grid& grid = warp.block->grid();
  const uint64_t address = access.addresses[lane];
  switch (address & ~kOffsetBits) {
    case kSharedWindow:
      return {Space::kShared, "shared memory", kSharedWindow, grid.shared_bytes, warp.block->shared.data()->bytes};
    case kLocalWindow:
      return {Space::kLocal, "local memory", kLocalWindow, grid.program.local_bytes, warp.local, warp.local_stride};
    case kParamWindow:
      if (writes) refuse(Fault::kIllegalAddress, access, lane, writes, "A kernel's parameters are read-only.");
      return {Space::kParam, "the parameters", kParamWindow, grid.launch.parameters.size(),
              grid.launch.parameters.data()};
    default:
      const Region* const region = grid.regions.find(address);
      if (region == nullptr) refuse(Fault::kIllegalAddress, access, lane, writes, grid.regions.why_not());
      return {Space::kGlobal, "its allocation", region->begin, region->end - region->begin, region->bytes, 0, region};
  }
}

}  // namespace

Route route(Warp& warp, Access& access, Mask lanes, bool writes) {
  const unsigned first = first_lane(lanes);
  const Span span = span_of(warp, access, first, writes);
  if ((access.addresses[first] & (access.bytes - 1)) != 0) {
    refuse(Fault::kMisaligned, access, first, writes, "The address is misaligned: it must be a multiple of the size.");
  }
  if (access.addresses[first] - span.begin + access.bytes > span.bytes) {
    refuse(
        Fault::kIllegalAddress, access, first, writes,
        std::string("That passes the end of ") + span.name + ", which has " + std::to_string(span.bytes) + " bytes.");
  }
  const uint64_t begin = span.begin, last = span.bytes - access.bytes, low_bits = access.bytes - 1;
  const uint64_t shift = reinterpret_cast<uint64_t>(span.memory) - begin, stride = span.lane_stride;
  uint64_t* const addresses = access.addresses.data();
  // A lane that does not fit here is first in a later call, which finds its memory or its mistake.
  const auto misfit = [=](unsigned lane) {
    const uint64_t offset = addresses[lane] - begin;
    return (offset | (last - offset)) >> 63 | (addresses[lane] & low_bits);
  };
  uint64_t any_misfit = lanes != kAllLanes;
  if (lanes == kAllLanes) {
    for (unsigned lane = 0; lane < kLanes; ++lane) any_misfit |= misfit(lane);
  }
  if (any_misfit != 0) {
    for_lanes(lanes & (lanes - 1), [&](unsigned lane) { lanes &= ~(Mask{misfit(lane) != 0} << lane); });
  }
  write_lanes(addresses, lanes, [=](unsigned lane) { return addresses[lane] + shift + lane * stride; });
  return {lanes, span.space, span.region};
}

}  // namespace gpusim
