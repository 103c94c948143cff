// One rank of a launched job, with means to coordinate that do not depend on the library under test.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "support/handles.h"

namespace sennit::test {

// Memory that a job's ranks and its launcher share.
struct Board {
  static constexpr int kMostRanks = 64;
  static constexpr size_t kNoteBytes = 4096;

  std::atomic<int> arrivals;                   // at all barriers so far
  std::atomic<int> posts;                      // see Rank::post
  std::atomic<bool> meant_to_die[kMostRanks];  // set by a rank, read by the launcher after its death
  std::byte notes[kMostRanks][kNoteBytes];     // each written by its rank, and read by all between two barriers
};

class Rank {
 public:
  Rank(int rank, int ranks, Board& board) : index(rank), size(ranks), board_(board) {}

  const int index;
  const int size;

  // These five are collective.
  void barrier();
  void all_gather(const void* send, void* receive, size_t bytes);
  std::vector<uint64_t> all_gather(uint64_t value);
  sennit_unique_id new_id();
  Comm join(const sennit_config& config = sennit_default_config());

  // One counter for the job, which works with ranks missing: post adds one, and await waits for a total.
  void post() { ++board_.posts; }
  int posts() const { return board_.posts; }
  void await(int total) const;

  // Kills this process with SIGKILL, which the launcher then accepts.
  [[noreturn]] void die();
  // Stops this process, which a child of its own continues once the posts have reached `total` or the time is over.
  void stop_until(int total, double seconds = 60);

 private:
  Board& board_;
  int barriers_ = 0;
};

// Whether an all-reduce over `comm` gives the right answer. Collective.
testing::AssertionResult works(sennit_comm comm);

}  // namespace sennit::test
