// How the ranks of a forming communicator come to use the same rows of a tuning table, or none.
#pragma once

#include <vector>

#include "runtime/options.h"

namespace sennit {

// Plain bytes. Rank 0 alone looks at the machine, so that differing views cannot divide the ranks.
struct TableNote {
  static TableNote of(const Options& options, bool looks_at_machine);

  uint64_t digest = 0;  // 0 without a table
  bool has_looked = false;
  bool fits_cpus = false;
  bool fits_gpus = false;
};

// `notes` are by rank.
void require_same_table(const std::vector<TableNote>& notes);

// Empty where the model decides, which rank 0 explains in the log.
Tuning settle_tuning(const Options& options, const TableNote& of_rank_0, tuning::Memory memory, int rank, int size);

}  // namespace sennit
