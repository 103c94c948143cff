// What the tests of the MPI program share. Every rank runs every test; the first failed check aborts the job.
#pragma once

#include <gtest/gtest.h>
#include <mpi.h>

#include <cstdint>

namespace sennit::test {

int rank_in(MPI_Comm comm = MPI_COMM_WORLD);
int size_of(MPI_Comm comm = MPI_COMM_WORLD);

// Sums the ranks' numbers in MPI_COMM_WORLD, plus one each, over `comm`, and checks the sum against its group.
void expect_right_sum(MPI_Comm comm);

// This process's calls since construction, by the preloaded library's counters.
class Calls {
 public:
  Calls();
  testing::AssertionResult were(uint64_t served, uint64_t passed) const;

 private:
  uint64_t served_ = 0;
  uint64_t passed_ = 0;
};

// A byte that differs between neighbouring ranks and indices, and has no short period.
inline uint8_t pattern(int rank, size_t index) {
  return static_cast<uint8_t>(index * 7 + (index >> 8) * 3 + (index >> 16) + (index >> 24) + rank * 29U + 1);
}

}  // namespace sennit::test
