// Every schedule of one rank, compiled for the GPU. All are made at once, so that no later call uploads anything: it
// might be inside a capture, or beside a kernel that is waiting for it.
#pragma once

#include <cstddef>
#include <vector>

#include "collectives/algorithms.h"
#include "protocol/gpu/program.h"

namespace sennit::gpu {

class Programs {
 public:
  // The tables will lie `offset` bytes after the rank's state.
  Programs(int rank, int size, uint32_t offset);

  struct Entry {
    Program program;
    uint32_t widest_span = 1;
  };
  // Requires implements(). `root` is 0 for a collective that has none.
  const Entry& find(Collective collective, Algorithm algorithm, int root) const {
    return entries_[static_cast<int>(collective)][static_cast<int>(algorithm)][root];
  }
  const std::vector<std::byte>& tables() const { return tables_; }

 private:
  Entry compile(const std::vector<Schedule>& parts);
  Lane compile(const Schedule& schedule, const sennit::Lane& lane, Entry& entry);
  Move compile(const sennit::Move& move);
  template <class T>
  uint32_t append(const std::vector<T>& table);

  uint32_t offset_;
  std::vector<std::byte> tables_;
  std::vector<Entry> entries_[kCollectiveCount][kAlgorithmCount];
};

}  // namespace sennit::gpu
