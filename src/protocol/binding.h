// What one call adds to a plan: its buffers, its arithmetic and its signature.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "protocol/element.h"

namespace sennit {

struct Extent {
  size_t offset;
  size_t bytes;
};

// A user's buffer, cut into blocks.
struct Buffer {
  static Buffer equal_blocks(std::byte* base, size_t block_bytes, size_t total_bytes) {
    return {base, block_bytes, block_bytes, total_bytes};
  }
  // Whichever block a Move names, it gets this one.
  static Buffer one_block(std::byte* base, size_t bytes) { return {base, 0, bytes, bytes}; }

  constexpr Extent block(size_t number) const {
    if (table != nullptr) return table[number];
    const size_t offset = std::min(number * stride, total_bytes);
    return {offset, std::min(block_bytes, total_bytes - offset)};
  }

  std::byte* base = nullptr;
  size_t stride = 0;
  size_t block_bytes = 0;
  size_t total_bytes = 0;         // up to the end of the last block
  const Extent* table = nullptr;  // uneven blocks
  // 0 if it is in no window. On the host: added to an address in it, gives its offset among the process's windows. On a
  // GPU: the address of the window's gpu::WindowRow.
  uint64_t window_shift = 0;
};

// Where the protocols change over, in bytes.
struct ProtocolLimits {
  size_t packet_up_to;      // a message; equal on all ranks
  size_t share_from;        // a block that goes to every peer; equal on all ranks
  size_t lend_mapped_from;  // a block that the peer can map
  size_t lend_copied_from;  // a block that the peer must ask the kernel for
};

struct Binding {
  Buffer input;
  Buffer output;
  uint64_t signature = 0;
  size_t chunk_bytes = 0;  // equal at both ends of every link
  // Each Move takes this many chunks before the next Move takes any, so that a network has several under way. It
  // divides the depth of links by as much, and is equal on all ranks.
  uint32_t slices = 1;
  uint64_t scalar = 0;   // an element of `type`, for Op::kPremulSum
  uint32_t divisor = 1;  // for the Move that finishes an average
  Type type = Type::kUint8;
  Op op = Op::kSum;
  bool scalar_on_device = false;  // `scalar` is the element's address
  bool in_place = false;
  bool streaming = false;                  // the output is too large to be worth caching
  const ProtocolLimits* limits = nullptr;  // on the host
};

}  // namespace sennit
