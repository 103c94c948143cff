// One buffer of a collective as Sennit sees it: the program's memory where that will do, and else a packed copy.
#pragma once

#include <mpi.h>

#include <vector>

#include "packing.h"

namespace sennit::mpi {

// A buffer in MPI's terms: one block, or one for each rank.
struct Blocks {
  const void* address = nullptr;
  int count = 0;  // of each block, unless `counts` has them
  MPI_Datatype type = MPI_DATATYPE_NULL;
  const int* counts = nullptr;
  const int* displacements = nullptr;  // in extents; without them, blocks follow each other
};

// A null array leaves a count that no call accepts.
inline Blocks uneven_blocks(const void* address, const int* counts, const int* displacements, MPI_Datatype type) {
  return {address, -1, type, counts, displacements};
}

class View {
 public:
  View() = default;
  ~View();
  View(const View&) = delete;
  View& operator=(const View&) = delete;

  // `unit` is the bytes of Sennit's element. A view that is never described is empty.
  void describe(const Blocks& blocks, int number, const Layout& layout, size_t unit);
  const Layout& layout() const { return layout_; }
  TypedBuffer block(int index) const;
  size_t bytes_of(int index) const { return times(layout_.bytes, count_of(index)); }

  bool is_direct() const { return direct_; }
  bool overlaps(const View& other) const;
  void use_copy() { direct_ = false; }
  // Allocates the copy, if one is needed. Throws std::bad_alloc.
  void place();
  // Keeps the type for store(), since the program may free it before a non-blocking call ends.
  void keep_type();

  // These return MPI_SUCCESS or an error that was raised on `comm`.
  int load(MPI_Comm comm) const;
  int store(MPI_Comm comm) const;

  void* data() const { return data_; }
  void* data_of(int index) const { return displaced(data_, static_cast<ptrdiff_t>(offset_of(index))); }
  // In Sennit's elements.
  size_t count() const { return bytes_of(0) / unit_; }
  const size_t* counts() const { return table_.data(); }
  const size_t* displacements() const { return table_.data() + number_; }

 private:
  int count_of(int index) const { return blocks_.counts != nullptr ? blocks_.counts[index] : blocks_.count; }
  size_t offset_of(int index) const { return table_.empty() ? index * bytes_of(0) : displacements()[index] * unit_; }
  bool follow_displacements();
  void pack_table();

  Blocks blocks_;
  int number_ = 0;
  Layout layout_ = {};
  size_t unit_ = 1;
  void* data_ = nullptr;
  size_t span_ = 0;
  bool direct_ = true;
  bool owns_type_ = false;
  std::vector<size_t> table_;  // for uneven blocks: the counts, then the displacements
  Scratch copy_;
};

}  // namespace sennit::mpi
