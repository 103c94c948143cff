#include "runtime/arguments.h"

#include <algorithm>

namespace sennit {
namespace {

// The block's absolute range. A buffer without a table holds only this rank's block.
Extent range_of(const Buffer& buffer, int block, int rank) {
  if (buffer.table == nullptr && block != rank) return {0, 0};
  const Extent extent = buffer.block(block);
  return {reinterpret_cast<uintptr_t>(buffer.base) + extent.offset, extent.bytes};
}

}  // namespace

void refuse_overlapping_buffers() {
  fail(SENNIT_ERROR_INVALID_ARGUMENT,
       "the input and output buffers overlap, but not as in place. Separate them, or put this rank's block at the same "
       "address in both.");
}

std::vector<PremulSum>::iterator created_op(Communicator& comm, sennit_op op) {
  const auto found = std::find_if(comm.created_ops.begin(), comm.created_ops.end(),
                                  [&](const PremulSum& created) { return created.handle == op; });
  if (found == comm.created_ops.end()) {
    fail(SENNIT_ERROR_INVALID_ARGUMENT,
         "the operation {} is not valid here. Reduce with a sennit_op constant, or with an operation that was created "
         "on this communicator; destroy only the latter, once.",
         op);
  }
  return found;
}

Buffer uneven_buffer(const char* role, const void* pointer, const size_t* counts, const size_t* displacements,
                     Type type, int ranks, std::vector<Extent>& extents) {
  if (counts == nullptr) {
    fail(SENNIT_ERROR_INVALID_ARGUMENT, "the {} counts are null. Pass an array with a count for each rank.", role);
  }
  extents.resize(ranks);
  size_t end = 0;
  for (int rank = 0; rank < ranks; ++rank) {
    const size_t bytes = checked_bytes("count", counts[rank], type);
    const size_t offset = displacements == nullptr ? end
                          : bytes == 0             ? 0
                                                   : checked_bytes("displacement", displacements[rank], type);
    extents[rank] = {offset, bytes};
    end = std::max(end, offset + bytes);
    checked_buffer(role, pointer, end, size_of(type));
  }
  return {.base = checked_buffer(role, pointer, end, size_of(type)), .total_bytes = end, .table = extents.data()};
}

bool check_uneven_overlap(Communicator& comm, const Buffer& input, const Buffer& output) {
  std::vector<Extent>& sorted = comm.sorted_extents;
  sorted.clear();
  for (int block = 0; block < comm.size; ++block) {
    if (const Extent range = range_of(output, block, comm.rank); range.bytes != 0) sorted.push_back(range);
  }
  std::sort(sorted.begin(), sorted.end(), [](Extent a, Extent b) { return a.offset < b.offset; });
  for (size_t i = 1; i < sorted.size(); ++i) {
    if (sorted[i - 1].offset + sorted[i - 1].bytes > sorted[i].offset) {
      fail(SENNIT_ERROR_INVALID_ARGUMENT, "two blocks of the output overlap. Check the counts and displacements.");
    }
  }
  if (!overlap(input, output)) return false;
  bool in_place = false;
  for (int block = 0; block < comm.size; ++block) {
    const Extent read = range_of(input, block, comm.rank), written = range_of(output, block, comm.rank);
    if (read.bytes == 0) continue;
    if (read.offset == written.offset && read.bytes == written.bytes) {
      in_place = true;
      continue;
    }
    const auto next = std::partition_point(sorted.begin(), sorted.end(),
                                           [&](Extent range) { return range.offset + range.bytes <= read.offset; });
    if (next != sorted.end() && next->offset < read.offset + read.bytes) refuse_overlapping_buffers();
  }
  return in_place;
}

}  // namespace sennit
