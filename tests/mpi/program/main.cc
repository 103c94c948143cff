#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>

#include "world.h"

namespace sennit::test {
namespace {

void read_counters(uint64_t* served, uint64_t* passed) {
  static void* const counts = dlsym(RTLD_DEFAULT, "sennit_mpi_counts");
  ASSERT_NE(counts, nullptr) << "libsennit_mpi.so is not preloaded";
  reinterpret_cast<void (*)(uint64_t*, uint64_t*)>(counts)(served, passed);
}

// The other ranks would wait for ever for one that left a test early.
class AbortOnFailure : public testing::EmptyTestEventListener {
  void OnTestPartResult(const testing::TestPartResult& result) override {
    if (!result.failed()) return;
    std::fflush(stdout);
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
};

}  // namespace

int rank_in(MPI_Comm comm) {
  int rank = 0;
  MPI_Comm_rank(comm, &rank);
  return rank;
}

int size_of(MPI_Comm comm) {
  int size = 0;
  MPI_Comm_size(comm, &size);
  return size;
}

void expect_right_sum(MPI_Comm comm) {
  MPI_Group group;
  MPI_Group world;
  MPI_Comm_group(comm, &group);
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  int expected = 0;
  for (int rank = 0; rank < size_of(comm); ++rank) {
    int in_world = 0;
    MPI_Group_translate_ranks(group, 1, &rank, world, &in_world);
    expected += in_world + 1;
  }
  MPI_Group_free(&group);
  MPI_Group_free(&world);
  int sum = rank_in() + 1;
  EXPECT_EQ(MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm), MPI_SUCCESS);
  EXPECT_EQ(sum, expected);
}

Calls::Calls() { read_counters(&served_, &passed_); }

testing::AssertionResult Calls::were(uint64_t served, uint64_t passed) const {
  const Calls now;
  if (now.served_ - served_ == served && now.passed_ - passed_ == passed) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "served " << now.served_ - served_ << " and passed " << now.passed_ - passed_;
}

}  // namespace sennit::test

int main(int argc, char** argv) {
  int threading = 0;
  const bool single = std::getenv("TEST_THREAD_SINGLE") != nullptr;
  MPI_Init_thread(&argc, &argv, single ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE, &threading);
  testing::InitGoogleTest(&argc, argv);
  testing::UnitTest& tests = *testing::UnitTest::GetInstance();
  tests.listeners().Append(new sennit::test::AbortOnFailure);
  const int result = RUN_ALL_TESTS();
  MPI_Finalize();
  return tests.test_to_run_count() > 0 && tests.Passed() ? result : 1;
}
