// Which bytes a task moves now, and where they lie in the rank's own memory.
#pragma once

#include "kernels/cuda/ptx.cuh"
#include "protocol/gpu/work.h"

namespace sennit::gpu {

// Where a task stands.
struct Cursor {
  uint64_t offset;  // of this round's chunk in each block's part
  Lane lane;
  uint16_t move;
  uint8_t piece;  // which of the Move's blocks; each is a beat
  uint8_t channel;
  bool is_scaled;  // the piece's input is in scratch, times the scalar
  bool more;       // some block goes on after this round
  bool lent;
};

// The cursor's piece of one message.
struct Chunk {
  // For the message that starts at block `first`.
  static SENNIT_DEVICE Chunk of(const Work& work, const Cursor& cursor, const Move& move, uint32_t first) {
    const Buffer& sizing = move.is_sized_by_output ? work.output : work.input;
    const uint32_t blocks = work.program.blocks;
    // Empty messages go with the first chunk, since they carry the signature.
    Chunk chunk{0, 0, 0, 0, cursor.offset == 0, false};
#pragma unroll 1
    for (uint32_t piece = 0; piece < move.span; ++piece) {
      const uint32_t block = first + piece < blocks ? first + piece : first + piece - blocks;
      const uint64_t whole = sizing.block(block).bytes, part_bytes = work.program.part_bytes(whole);
      const uint64_t start = cursor.lane.part * part_bytes + cursor.offset;
      const uint64_t end = std::min(whole, (cursor.lane.part + 1) * part_bytes);
      const uint64_t left = end - std::min(start, end);
      chunk.block_bytes += whole;
      chunk.has_message |= left != 0;
      chunk.has_more |= left > uint64_t{work.chunk_bytes} * work.stripes;
      if (piece != cursor.piece) continue;
      chunk.block = block;
      chunk.start = start;
      chunk.bytes = static_cast<uint32_t>(std::min<uint64_t>(left, work.chunk_bytes));
    }
    return chunk;
  }

  SENNIT_DEVICE uint64_t in(const Buffer& buffer) const {
    return reinterpret_cast<uint64_t>(buffer.base) + buffer.block(block).offset + start;
  }

  uint64_t block_bytes;  // of the message's whole blocks
  uint64_t start;
  uint32_t bytes;
  uint8_t block;
  bool has_message;
  bool has_more;
};

// The slots of the rank's own region: partial results in all but the last, which holds the scaled input.
SENNIT_DEVICE uint64_t scratch_slot(const Work& work, const Layout& layout, uint32_t channel, uint32_t slot) {
  return work.state->neighbours[work.state->rank].inbox + layout.slot(channel, slot);
}

template <class T>
SENNIT_DEVICE const T& table_entry(const RankState& state, uint32_t offset, uint32_t index) {
  return reinterpret_cast<const T*>(reinterpret_cast<const std::byte*>(&state) + offset)[index];
}

}  // namespace sennit::gpu
