// Sends, receives and the barrier. The conformance sweeps cover their sizes and protocols.
#include "support/ints.h"
#include "support/launch.h"
#include "support/process.h"

namespace sennit::test {
namespace {

TEST(Barrier, HoldsEveryRankUntilTheLastArrives) {
  for (const int ranks : {2, 5}) {
    run_ranks(ranks, [](Rank& rank) {
      const Comm comm = rank.join();
      for (int late = 0; late < rank.size; ++late) {
        if (rank.index == late) {
          linger();
          rank.post();
        }
        ASSERT_OK(sennit_barrier(comm, SENNIT_BLOCKING));
        EXPECT_GT(rank.posts(), late);
      }
    });
  }
}

TEST(SendRecv, MatchInOrderWhateverTheirSizes) {
  run_ranks(2, [](Rank& rank) {
    const Comm comm = rank.join();
    const size_t counts[] = {1, kManyInts, 3, 14, 15, 5000, 1, 70'000, 2};
    for (int message = 0; message < 18; ++message) {
      Ints data = ints(counts[message % 9], rank.index == 0 ? message : -1);
      ASSERT_OK(rank.index == 0 ? send(data, 1, comm) : receive(data, 0, comm));
      EXPECT_TRUE(all_are(data, message));
    }
  });
}

TEST(SendRecv, ASenderFarAheadOfItsReceiverLosesNothing) {
  run_ranks(2, [](Rank& rank) {
    const Comm comm = rank.join();
    if (rank.index == 1) linger();
    for (int message = 0; message < 3000; ++message) {
      Ints data = {rank.index == 0 ? message : -1};
      ASSERT_OK(rank.index == 0 ? send(data, 1, comm) : receive(data, 0, comm));
      ASSERT_EQ(data[0], message);
    }
  });
}

TEST(SendRecv, NeedAgreeOnlyInBytes) {
  run_ranks(2, [](Rank& rank) {
    const Comm comm = rank.join();
    Ints data = ints(6, rank.index == 0 ? 7 : 0);
    ASSERT_OK(rank.index == 0 ? send(data, 1, comm)
                              : sennit_recv(data.data(), 3, SENNIT_FLOAT64, 0, comm, SENNIT_BLOCKING));
    EXPECT_TRUE(all_are(data, 7));
  });
}

TEST(SendRecv, AnEmptyOneNeedsNoPartner) {
  run_ranks(2, [](Rank& rank) {
    const Comm comm = rank.join();
    Ints none;
    ASSERT_OK(rank.index == 0 ? send(none, 1, comm) : SENNIT_SUCCESS);
    Ints data = {rank.index == 0 ? 7 : 0};
    ASSERT_OK(rank.index == 0 ? send(data, 1, comm) : receive(data, 0, comm));
    EXPECT_EQ(data[0], 7);
    ASSERT_OK(rank.index == 0 ? receive(none, 1, comm) : SENNIT_SUCCESS);
    EXPECT_TRUE(works(comm));
  });
}

TEST(SendRecv, BetweenTwoRanksLeaveTheCollectivesOfAllInStep) {
  run_ranks(4, [](Rank& rank) {
    const Comm comm = rank.join();
    for (int round = 1; round <= 3; ++round) {
      Ints data = {rank.index};
      if (rank.index == 0 || rank.index == round) {
        ASSERT_OK(rank.index == 0 ? receive(data, round, comm) : send(data, 0, comm));
        EXPECT_EQ(data[0], round);
      }
      EXPECT_TRUE(works(comm));
    }
  });
}

TEST(SendRecv, ToItselfMatchInOrderWithinAGroup) {
  run_ranks(2, [](Rank& rank) {
    const Comm comm = rank.join();
    const Ints first = ints(3, 1), second = ints(kManyInts, 2);
    Ints first_copy = ints(3, 0), second_copy = ints(kManyInts, 0);
    ASSERT_OK(sennit_group_start());
    EXPECT_OK(receive(first_copy, rank.index, comm));
    EXPECT_OK(send(first, rank.index, comm));
    EXPECT_OK(send(second, rank.index, comm));
    EXPECT_OK(receive(second_copy, rank.index, comm));
    ASSERT_OK(sennit_group_end());
    EXPECT_TRUE(all_are(first_copy, 1));
    EXPECT_TRUE(all_are(second_copy, 2));
  });
}

TEST(SendRecv, ToItselfWithoutTheOtherHalfIsRefused) {
  run_ranks(2, [](Rank& rank) {
    const Comm comm = rank.join();
    Ints data = ints(4, 1), shorter = ints(3, 0);
    EXPECT_ERROR(send(data, rank.index, comm), INVALID_USAGE, "group");
    EXPECT_ERROR(receive(data, rank.index, comm), INVALID_USAGE, "group");

    ASSERT_OK(sennit_group_start());
    EXPECT_OK(send(data, rank.index, comm));
    EXPECT_ERROR(sennit_group_end(), INVALID_USAGE);

    ASSERT_OK(sennit_group_start());
    EXPECT_OK(send(data, rank.index, comm));
    EXPECT_OK(receive(shorter, rank.index, comm));
    EXPECT_ERROR(sennit_group_end(), INVALID_USAGE);
    EXPECT_TRUE(all_are(shorter, 0));
    EXPECT_TRUE(works(comm));
  });
}

}  // namespace
}  // namespace sennit::test
