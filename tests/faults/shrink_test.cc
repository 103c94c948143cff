// Going on with fewer ranks, and with more.
#include <thread>

#include "faults/arena.h"
#include "support/ints.h"

namespace sennit::test {
namespace {

sennit_status shrink(sennit_comm comm, Comm& smaller, const Ranks& excluded = {}) {
  return sennit_comm_shrink(comm, excluded.data(), static_cast<int>(excluded.size()), smaller.out(), nullptr);
}

class Shrink : public OnEachTransport {};
INSTANTIATE_TEST_SUITE_P(Usual, Shrink, testing::Values("shm", "tcp"), transport_name);

TEST_P(Shrink, LeavesOutTheDeadAgainAndAgainDownToOneRank) {
  run_job(5, [](Rank& rank) {
    std::optional<Comm> comm = rank.join();
    rank.barrier();
    for (const auto& [victims, left] : {std::pair<Ranks, Ranks>{{0, 3}, {1, 2, 4}}, {{2}, {0, 2}}, {{1}, {1}}}) {
      if (std::ranges::count(victims, rank.index) != 0) rank.die();
      EXPECT_ERROR(sennit_barrier(*comm, SENNIT_BLOCKING), REMOTE);
      Comm smaller, again;
      ASSERT_OK(shrink(*comm, smaller));
      EXPECT_EQ(parent_ranks(smaller), left);
      EXPECT_ERROR(shrink(*comm, again), INVALID_USAGE, "shrunk already");
      comm.emplace(std::move(smaller));
      EXPECT_TRUE(works(*comm));
      rank.post();
      rank.await(left.size() == 3 ? 3 : left.size() == 2 ? 5 : 6);
    }
  });
}

TEST_P(Shrink, OfAHealthyCommunicatorNeedsNothingOfTheExcludedAndLeavesItUsable) {
  run_job(4, [](Rank& rank) {
    const Comm comm = rank.join();
    for (const int excluded : {0, 2}) {
      Comm smaller;
      if (rank.index == excluded) {
        EXPECT_ERROR(shrink(comm, smaller, {excluded}), REMOTE, "is excluded");
      } else {
        ASSERT_OK(shrink(comm, smaller, {excluded}));
        EXPECT_EQ(parent_ranks(smaller), (excluded == 0 ? Ranks{1, 2, 3} : Ranks{0, 1, 3}));
        EXPECT_TRUE(works(smaller));
      }
      EXPECT_TRUE(works(comm));
    }
  });
}

TEST_P(Shrink, LeavesAnExcludedRankNoWayToGoOnAloneOnceTheOthersHaveFreedTheParent) {
  run_job(3, [](Rank& rank) {
    Comm comm = rank.join(), smaller;
    if (rank.index != 0) {
      ASSERT_OK(shrink(comm, smaller, {0}));
      EXPECT_OK(sennit_comm_destroy(comm.release()));
    }
    rank.barrier();
    if (rank.index == 0) {
      EXPECT_ERROR(shrink(comm, smaller), REMOTE, "free the communicator");
    }
    rank.barrier();
  });
}

TEST_P(Shrink, GoesOnWithoutAStoppedRankWhichLaterCannotFormItsOwn) {
  run_job(3, [](Rank& rank) {
    Comm comm = rank.join(config_with_timeout(1.5)), smaller;
    EXPECT_TRUE(works(comm));
    rank.barrier();
    if (rank.index == 0) {
      rank.stop_until(2);
      EXPECT_ERROR(shrink(comm, smaller), REMOTE, "free the communicator");
      return rank.post();
    }
    EXPECT_ERROR(sennit_barrier(comm, SENNIT_BLOCKING), TIMEOUT);
    ASSERT_OK(shrink(comm, smaller));
    EXPECT_OK(sennit_comm_destroy(comm.release()));
    EXPECT_EQ(parent_ranks(smaller), (Ranks{1, 2}));
    rank.post();
    rank.await(3);
    EXPECT_TRUE(works(smaller));
  });
}

TEST_P(Shrink, WaitsForARankThatIsBusyAndOutlivesALeaderThatDiesMeanwhile) {
  run_job(4, [](Rank& rank) {
    const Comm comm = rank.join();
    rank.barrier();
    EXPECT_OK(sennit_comm_interrupt(comm));
    std::jthread killer([&] {
      if (rank.index != 0) return;
      linger();
      rank.post();
      rank.die();
    });
    if (rank.index == 3) {
      rank.await(1);
      linger();
    }
    Comm smaller;
    ASSERT_OK(shrink(comm, smaller));
    EXPECT_EQ(parent_ranks(smaller), (Ranks{1, 2, 3}));
    EXPECT_TRUE(works(smaller));
  });
}

TEST_P(Shrink, EndsAtAnAbortFromAnotherThread) {
  run_job(2, [](Rank& rank) {
    const sennit_comm comm = rank.join().release();
    Comm smaller;
    rank.barrier();
    if (rank.index == 0) rank.await(1);
    std::jthread aborter([&] {
      // Setting a tag is refused while the other thread is inside its call.
      if (rank.index == 1) wait_until([&] { return sennit_comm_set_tag(comm, 0) == SENNIT_ERROR_INVALID_USAGE; });
      linger();
      EXPECT_OK(sennit_comm_abort(comm));
    });
    if (rank.index == 0) return;
    sennit_status status = SENNIT_ERROR_INVALID_USAGE;
    while (status == SENNIT_ERROR_INVALID_USAGE) status = shrink(comm, smaller);
    EXPECT_ERROR(status, ABORTED, "shrinking");
    rank.post();
  });
}

TEST_P(Shrink, IsUndoneByGrowingWithANewcomer) {
  run_job(4, [](Rank& rank) {
    const sennit_unique_id first = rank.new_id(), second = rank.new_id();
    Comm comm, larger;
    if (rank.index < 3) {
      ASSERT_OK(sennit_comm_init_rank(comm.out(), 3, first, rank.index, nullptr));
      ASSERT_OK(sennit_comm_grow(comm, 4, rank.index == 1 ? &second : nullptr, larger.out(), nullptr));
      EXPECT_EQ(parent_ranks(larger), (Ranks{0, 1, 2, -1}));
      EXPECT_TRUE(works(comm));
    } else {
      ASSERT_OK(sennit_comm_init_rank(larger.out(), 4, second, 3, nullptr));
    }
    EXPECT_EQ(larger.rank(), rank.index);
    EXPECT_TRUE(works(larger));
  });
}

TEST(ShrinkAcrossAPartition, LetsOnlyOneOfTwoEqualSidesGoOn) {
  REQUIRE_NAMESPACES();
  const Cluster cluster(2);
  cluster.launch({0, 1, 0, 1}, [&](Rank& rank) {
    const Comm comm = rank.join(config_with_timeout(5));
    EXPECT_TRUE(works(comm));
    rank.barrier();
    if (rank.index == 0) cluster.plug(0, false);
    rank.barrier();
    EXPECT_ERROR(sennit_barrier(comm, SENNIT_BLOCKING), REMOTE, "cannot reach");
    EXPECT_EQ(culprits_of(comm), (Ranks{1, 3}));
    Comm smaller;
    if (rank.index % 2 == 1) {
      EXPECT_ERROR(shrink(comm, smaller), REMOTE, "only ranks 1, 3 of 4");
    } else {
      ASSERT_OK(shrink(comm, smaller));
      EXPECT_EQ(parent_ranks(smaller), (Ranks{0, 2}));
      EXPECT_TRUE(works(smaller));
    }
    rank.barrier();
  });
}

TEST(ShrinkAndGrow, RefuseBadArgumentsAndLeaveTheCommunicatorUsable) {
  run_ranks(2, [](Rank& rank) {
    const Comm comm = rank.join();
    Comm other;
    int parent = 0;
    EXPECT_ERROR(shrink(comm, other, {2}), INVALID_ARGUMENT, "excluded rank 2");
    EXPECT_ERROR(sennit_comm_shrink(comm, nullptr, 1, other.out(), nullptr), INVALID_ARGUMENT, "excluded");
    EXPECT_ERROR(sennit_comm_shrink(comm, nullptr, -1, other.out(), nullptr), INVALID_ARGUMENT, "-1");
    EXPECT_ERROR(sennit_comm_grow(comm, 1, nullptr, other.out(), nullptr), INVALID_ARGUMENT, "at least");
    EXPECT_ERROR(sennit_comm_grow(comm, 3, nullptr, other.out(), nullptr), INVALID_ARGUMENT, "id is null");
    EXPECT_ERROR(sennit_comm_parent_rank(comm, 2, &parent), INVALID_ARGUMENT, "out of range");
    EXPECT_OK(sennit_group_start());
    EXPECT_ERROR(shrink(comm, other), INVALID_USAGE, "group");
    EXPECT_OK(sennit_group_end());
    EXPECT_EQ(parent_ranks(comm), (Ranks{-1, -1}));
    EXPECT_TRUE(works(comm));
    ASSERT_OK(sennit_comm_split(comm, 0, -rank.index, other.out(), nullptr));
    EXPECT_EQ(parent_ranks(other), (Ranks{1, 0}));
  });
}

}  // namespace
}  // namespace sennit::test
