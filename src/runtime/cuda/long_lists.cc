#include "runtime/cuda/long_lists.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace sennit::gpu {

const std::byte* LongLists::store(std::span<const std::byte> list) {
  const auto could_hold = [&](auto& holder) { return holder->memory.size() >= list.size() && !*holder->is_in_graph; };
  // They are in the order of use, so if any has been read, the first has.
  const auto oldest = std::find_if(holders_.begin(), holders_.end(), could_hold);
  if (std::count_if(oldest, holders_.end(), could_hold) >= kMostInFlight) driver().await((*oldest)->read.get());
  if (oldest != holders_.end() && driver().has_happened((*oldest)->read.get())) {
    std::rotate(oldest, oldest + 1, holders_.end());
  } else {
    auto fresh = std::make_unique<Holder>();
    fresh->memory = PinnedMemory(std::bit_ceil(list.size()));
    holders_.push_back(std::move(fresh));
  }
  const PinnedMemory& memory = holders_.back()->memory;
  std::memcpy(memory.on_host(), list.data(), list.size());
  return reinterpret_cast<const std::byte*>(memory.on_device());
}

void LongLists::hold(Stream stream, const StreamInfo& info) {
  const Holder& holder = *holders_.back();
  if (info.graph == nullptr) return driver().record(holder.read.get(), stream, false);
  using Share = std::shared_ptr<std::atomic<bool>>;
  *holder.is_in_graph = true;
  const auto release = [](void* share) { **std::unique_ptr<Share>(static_cast<Share*>(share)) = false; };
  driver().tie_to_graph(info.graph, release, new Share(holder.is_in_graph));
}

}  // namespace sennit::gpu
