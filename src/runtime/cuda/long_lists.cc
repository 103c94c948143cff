#include "runtime/cuda/long_lists.h"

#include <bit>
#include <cstring>

namespace sennit::gpu {

const std::byte* LongLists::store(std::span<const std::byte> list) {
  // The one after the latest has been out the longest.
  size_t untried = holders_.size();
  for (; untried > 0; --untried) {
    const Holder& holder = *holders_[latest_ = (latest_ + 1) % holders_.size()];
    if (holder.memory.size() >= list.size() && !*holder.is_in_graph && driver().has_happened(holder.read.get())) break;
  }
  if (untried == 0) {
    auto fresh = std::make_unique<Holder>();
    fresh->memory = PinnedMemory(std::bit_ceil(list.size()));
    holders_.push_back(std::move(fresh));
    latest_ = holders_.size() - 1;
  }
  const PinnedMemory& memory = holders_[latest_]->memory;
  std::memcpy(memory.on_host(), list.data(), list.size());
  return reinterpret_cast<const std::byte*>(memory.on_device());
}

void LongLists::hold(Stream stream, const StreamInfo& info) {
  const Holder& holder = *holders_[latest_];
  if (info.graph == nullptr) return driver().record(holder.read.get(), stream, false);
  using Share = std::shared_ptr<std::atomic<bool>>;
  *holder.is_in_graph = true;
  const auto release = [](void* share) { **std::unique_ptr<Share>(static_cast<Share*>(share)) = false; };
  driver().tie_to_graph(info.graph, release, new Share(holder.is_in_graph));
}

}  // namespace sennit::gpu
