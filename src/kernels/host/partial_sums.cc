#include "kernels/host/partial_sums.h"

#include <algorithm>
#include <bit>

namespace sennit::host {
namespace {

// Conversions and sums are passes of their own, over pieces that stay in the first cache.
constexpr size_t kTileElements = 1024;

struct alignas(64) Tile {
  std::byte bytes[kTileElements * sizeof(float)];
};

struct TileFold {
  // Returns where the result is: in `room`, unless it is a source.
  const std::byte* run(std::span<const std::byte* const> sources, std::byte* room, uint32_t divisor) const {
    if (sources.size() == 1) {
      if (widen == nullptr) return sources[0] + first * sizeof(float);
      widen(sources[0] + first * narrow_bytes, room, count);
      return room;
    }
    Tile right;
    const size_t left = std::bit_floor(sources.size() - 1);
    const std::byte* halves[] = {run(sources.first(left), room, 1), run(sources.subspan(left), right.bytes, 1)};
    fold({halves, &room, 2, 1, count * sizeof(float), divisor});
    return room;
  }

  Kernel fold;
  ConvertKernel widen;  // null if the sources are wide
  size_t narrow_bytes;
  size_t first;
  size_t count;
};

}  // namespace

void fold_partial_sums(const Kernels& kernels, Type type, Op op, Partials partials, const Operands& operands) {
  const Kernel fold = kernels.fold[static_cast<int>(Type::kFloat32)][static_cast<int>(op)];
  const size_t narrow_bytes = size_of(type), elements = operands.bytes / narrow_bytes;
  if (partials.in && partials.out) {
    return fold({operands.sources, operands.destinations, operands.source_count, operands.destination_count,
                 elements * sizeof(float)});
  }
  const ConvertKernel widen = partials.in ? nullptr : kernels.widen[static_cast<int>(type)];
  const size_t result_bytes = partials.out ? sizeof(float) : narrow_bytes;
  for (size_t first = 0; first < elements; first += kTileElements) {
    const TileFold tile{fold, widen, narrow_bytes, first, std::min(kTileElements, elements - first)};
    std::byte* result = operands.destinations[0] + first * result_bytes;
    Tile room;
    const std::byte* sums =
        tile.run({operands.sources, operands.source_count}, partials.out ? result : room.bytes, operands.divisor);
    if (!partials.out) kernels.round[static_cast<int>(type)](sums, result, tile.count);
    for (uint32_t i = 1; i < operands.destination_count; ++i) {
      std::copy_n(result, tile.count * result_bytes, operands.destinations[i] + first * result_bytes);
    }
  }
}

}  // namespace sennit::host
