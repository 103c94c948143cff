// Every schedule of one rank, compiled for the GPU. All are made while the rank connects, so that no warm call uploads
// anything.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "collectives/algorithms.h"
#include "protocol/gpu/program.h"

namespace sennit::gpu {

class Programs {
 public:
  // All but the rings and trees. The tables will lie `offset` bytes after the rank's state. The pairwise
  // algorithms are there only if their `machines` are given.
  Programs(int rank, int size, uint32_t offset, const RankGraph* machines = nullptr);
  // Once. Each ring carries an equal part of every block, and the trees follow the first. It appends to the tables.
  void add_routed(std::span<const RankGraph> rings) { add(rings, Family::kRouted); }
  static size_t most_routed_bytes(int size, int rings, bool spans_machines = false);

  struct Entry {
    Program program;
    uint32_t widest_span = 1;
  };
  // Requires implements().
  const Entry& find(const CallShape& shape, Algorithm algorithm) const {
    const Variants& variants = entries_[static_cast<int>(shape.collective)][static_cast<int>(algorithm)][shape.root];
    return shape.op == Op::kPremulSum ? variants.scaling : variants.plain;
  }
  const std::vector<std::byte>& tables() const { return tables_; }

 private:
  struct Variants {
    Entry plain;
    Entry scaling;  // without fans, since scratch holds one scaled chunk at a time
  };

  // By what they must know of the ranks: nothing, the rings, or the machines.
  enum class Family : uint8_t { kUnrouted, kRouted, kPairwise };
  static Family family_of(Algorithm algorithm);

  void add(std::span<const RankGraph> rings, Family family);
  Entry compile(const std::vector<Schedule>& parts, bool with_fans);
  Lane compile(std::span<const sennit::Move> lane, bool with_fans, bool has_one_scratch_block, Entry& entry);
  Move compile(std::span<const sennit::Move> fan);
  template <class T>
  uint32_t append(const std::vector<T>& table);

  int rank_;
  uint32_t offset_;
  std::vector<std::byte> tables_;
  std::vector<Variants> entries_[kCollectiveCount][kAllAlgorithmCount];
};

}  // namespace sennit::gpu
