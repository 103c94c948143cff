#include "collectives/verifier/memory.h"

namespace sennit::verifier {

Memory::Memory(const Call& call, int rank, int chunks) : chunks_(chunks) {
  const BlockRange input = call.blocks_of(rank, Space::kInput), output = call.blocks_of(rank, Space::kOutput);
  int rows = call.blocks();
  if (!call.aliases(rank)) {
    rows = input.count + output.count;
    input_row_ = -input.first;
    output_row_ = input.count - output.first;
  }
  cells_.resize(static_cast<size_t>(rows) * chunks);
  for (int block = input.first; input.contains(block); ++block) {
    const int piece = call.piece_of(rank, Space::kInput, block);
    for (int chunk = 0; chunk < call.chunks[piece]; ++chunk) at(Space::kInput, block, chunk).value = {rank, piece};
  }
}

std::optional<Event> Memory::note_read(Cell& cell, const Clock& clock) {
  if (!clock.has_seen(cell.writer)) return cell.writer;
  reads_.push_back({clock.now(), cell.latest_read});
  cell.latest_read = static_cast<int>(reads_.size()) - 1;
  return std::nullopt;
}

std::optional<Event> Memory::note_write(Cell& cell, const Clock& clock) {
  if (!clock.has_seen(cell.writer)) return cell.writer;
  for (int read = cell.latest_read; read != kNone; read = reads_[read].earlier) {
    if (!clock.has_seen(reads_[read].event)) return reads_[read].event;
  }
  cell.writer = clock.now();
  cell.latest_read = kNone;
  return std::nullopt;
}

}  // namespace sennit::verifier
