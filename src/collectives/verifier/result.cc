// What each collective promises a rank at the moment when it returns.
#include "collectives/verifier/execution.h"

namespace sennit::verifier {
namespace {

// In a collective that only copies: the rank whose input belongs in this block of an output.
int origin_of(const Call& call, int block) {
  const Collective c = call.collective;
  return c == Collective::kAllGather || c == Collective::kGather || c == Collective::kAllToAll ? block : call.root;
}

}  // namespace

void Execution::leave(int rank) {
  if (call_.collective == Collective::kBarrier) check_barrier(rank);
  const BlockRange output = call_.blocks_of(rank, Space::kOutput);
  for (int block = output.first; output.contains(block); ++block) {
    const int chunks = call_.chunks[call_.piece_of(rank, Space::kOutput, block)];
    for (int chunk = 0; chunk < chunks; ++chunk) check_output(rank, block, chunk);
  }
  memories_[rank].reset();
}

void Execution::check_output(int rank, int block, int chunk) {
  const Cell& cell = memories_[rank]->at(Space::kOutput, block, chunk);
  const Expression held = cell.value.expression;
  const Place at = (cell.writer.track == kNone ? Place{program_.index, rank} : place_of(cell.writer)).with_block(block);
  if (held == kNone) reject(Flaw::kWrongResult, at, "no Move writes chunk {} of the output", chunk);
  if (reduces(call_.collective)) {
    check_sum(at, held, chunk);
  } else if (held != origin_of(call_, block)) {
    reject(Flaw::kWrongResult, at, "the output ends with rank {}'s data, not rank {}'s", held, origin_of(call_, block));
  }
}

void Execution::check_sum(const Place& at, Expression sum, int chunk) {
  // A finished sum was found complete when it was made.
  if (!expressions_.is_finished(sum)) {
    const std::string fault = expressions_.fault_in_sum(sum);
    if (!fault.empty()) reject(Flaw::kWrongResult, at, "the output ends with a sum that {}", fault);
    reject(Flaw::kWrongFinish, at, "the output ends with a complete sum that no Move finishes");
  }
  FirstSum& first = first_sums_[static_cast<size_t>(at.block) * most_chunks_ + chunk];
  if (first.rank == kNone) {
    first = {at.rank, sum};
    single_pairwise_fold_ = single_pairwise_fold_ && expressions_.is_single_pairwise_fold(sum);
    pairwise_order_ = pairwise_order_ && expressions_.is_in_pairwise_order(sum);
  } else if (first.sum != sum) {
    reject(Flaw::kRanksDiffer, at, "the output ends with {}, but rank {}'s with {}", expressions_.describe(sum),
           first.rank, expressions_.describe(first.sum));
  }
}

// A rank has entered if any of its lanes has begun.
void Execution::check_barrier(int rank) const {
  const std::vector<int>& first_track = program_.first_track;
  std::vector<int> unheard;
  for (int other = 0; other < call_.ranks(); ++other) {
    bool heard = other == rank;
    for (int mine = first_track[rank]; mine < first_track[rank + 1]; ++mine) {
      for (int theirs = first_track[other]; theirs < first_track[other + 1]; ++theirs) {
        heard = heard || cursors_[mine].clock.has_seen({theirs, 1});
      }
    }
    if (!heard) unheard.push_back(other);
  }
  if (!unheard.empty()) {
    reject(Flaw::kEarlyExit, {program_.index, rank}, "can leave with no word from {}", name_ranks(unheard));
  }
}

}  // namespace sennit::verifier
