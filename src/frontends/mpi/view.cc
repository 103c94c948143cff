#include "view.h"

#include <algorithm>

#include "gpu.h"

namespace sennit::mpi {

View::~View() {
  if (owns_type_) PMPI_Type_free(&blocks_.type);
}

void View::describe(const Blocks& blocks, int number, const Layout& layout, size_t unit) {
  blocks_ = blocks;
  number_ = number;
  layout_ = layout;
  unit_ = unit;
  data_ = displaced(blocks.address, layout.first);
  const bool is_null = data_ == nullptr;
  if (blocks.counts == nullptr) {
    span_ = times(bytes_of(0), number);
    direct_ = layout.is_packed(static_cast<size_t>(blocks.count) * number);
  } else {
    table_.resize(2 * static_cast<size_t>(number));
    pack_table();
    if (span_ != 0 && data_ != nullptr) direct_ = layout.is_packed(2) && follow_displacements();
  }
  // A null buffer stays null, for Sennit to refuse.
  if (span_ == 0 || is_null) {
    direct_ = true;
  } else if (reinterpret_cast<uintptr_t>(data_) % unit != 0 || (direct_ && is_on_gpu(data_))) {
    direct_ = false;
  }
}

void View::pack_table() {
  span_ = 0;
  for (int i = 0; i < number_; ++i) {
    table_[i] = bytes_of(i) / unit_;
    table_[number_ + i] = span_ / unit_;
    span_ += std::min(bytes_of(i), SIZE_MAX - span_);
  }
}

// False unless the blocks ascend. Others may overlap, which MPI libraries put up with and Sennit does not.
bool View::follow_displacements() {
  if (blocks_.displacements == nullptr) return true;
  int first = 0;
  while (count_of(first) == 0) ++first;
  data_ = displaced(block(first).address, layout_.first);
  span_ = 0;
  for (int i = first; i < number_; ++i) {
    if (count_of(i) == 0) continue;
    const MPI_Aint offset = (MPI_Aint{blocks_.displacements[i]} - blocks_.displacements[first]) * layout_.extent;
    if (offset < static_cast<MPI_Aint>(span_)) return false;
    table_[number_ + i] = static_cast<size_t>(offset);
    span_ = static_cast<size_t>(offset) + bytes_of(i);
  }
  return true;
}

TypedBuffer View::block(int index) const {
  const MPI_Aint offset = blocks_.displacements != nullptr ? layout_.extent * blocks_.displacements[index]
                          : blocks_.counts != nullptr      ? static_cast<MPI_Aint>(offset_of(index))
                                                           : layout_.extent * blocks_.count * index;
  return {displaced(blocks_.address, offset), count_of(index), blocks_.type};
}

bool View::overlaps(const View& other) const {
  return direct_ && other.direct_ && span_ != 0 && other.span_ != 0 && data_ != nullptr && other.data_ != nullptr &&
         overlap(data_, span_, other.data_, other.span_);
}

void View::place() {
  if (direct_) return;
  if (!table_.empty()) pack_table();
  copy_ = allocate_scratch(span_);
  data_ = copy_.get();
}

void View::keep_type() {
  if (direct_ || predefined_types.find(blocks_.type) != nullptr) return;
  owns_type_ = PMPI_Type_dup(blocks_.type, &blocks_.type) == MPI_SUCCESS;
}

int View::load(MPI_Comm comm) const {
  int error = MPI_SUCCESS;
  for (int i = 0; !direct_ && i < number_ && error == MPI_SUCCESS; ++i)
    error = pack(block(i), layout_, data_of(i), comm);
  return error;
}

int View::store(MPI_Comm comm) const {
  int error = MPI_SUCCESS;
  for (int i = 0; !direct_ && i < number_ && error == MPI_SUCCESS; ++i)
    error = unpack(data_of(i), block(i), layout_, comm);
  return error;
}

}  // namespace sennit::mpi
