// Splitting and destroying communicators.
#include <climits>

#include "support/ints.h"
#include "support/launch.h"
#include "support/process.h"

namespace sennit::test {
namespace {

// The parent's numbers of the child's ranks, in the child's order.
Ints members(const Comm& child, int32_t parent_rank) {
  Ints ranks(child.size());
  EXPECT_OK(sennit_all_gather(&parent_rank, ranks.data(), 1, SENNIT_INT32, child, SENNIT_BLOCKING));
  return ranks;
}

TEST(Split, GroupsByColorAndOrdersByKeyThenByRank) {
  run_ranks(7, [](Rank& rank) {
    const int colors[] = {5, INT_MAX, 5, SENNIT_NO_COLOR, 5, 0, INT_MAX};
    const int keys[] = {1, INT_MAX, -4, 0, 1, 9, INT_MIN};
    const Ints expected[] = {{2, 0, 4}, {6, 1}, {2, 0, 4}, {}, {2, 0, 4}, {5}, {6, 1}};
    const Comm parent = rank.join();
    auto* raw = reinterpret_cast<sennit_comm>(1);
    ASSERT_OK(sennit_comm_split(parent, colors[rank.index], keys[rank.index], &raw, nullptr));
    const Comm child(raw);
    EXPECT_EQ(raw == nullptr ? Ints() : members(child, rank.index), expected[rank.index]);
    EXPECT_TRUE(works(parent));
  });
}

TEST(Split, InheritsTheParentsConfigUnlessGivenOne) {
  run_ranks(3, [](Rank& rank) {
    const Comm parent = rank.join(config_with("ring"));
    const sennit_config tree = config_with("tree");
    Comm heir, rebel;
    ASSERT_OK(sennit_comm_split(parent, 0, 0, heir.out(), nullptr));
    ASSERT_OK(sennit_comm_split(parent, 0, 0, rebel.out(), &tree));
    EXPECT_TRUE(works(heir));
    EXPECT_TRUE(works(rebel));
    EXPECT_STREQ(heir.info().algorithm, "ring");
    EXPECT_STREQ(rebel.info().algorithm, "tree");
  });
}

TEST(Split, AChildOutlivesItsParentAndSplitsAgain) {
  run_ranks(4, [](Rank& rank) {
    Comm parent = rank.join(), child, grandchild;
    ASSERT_OK(sennit_comm_split(parent, 0, -rank.index, child.out(), nullptr));
    rank.barrier();
    EXPECT_OK(sennit_comm_abort(parent.release()));
    ASSERT_OK(sennit_comm_split(child, rank.index % 2, 0, grandchild.out(), nullptr));
    EXPECT_EQ(members(grandchild, rank.index), rank.index % 2 == 0 ? Ints({2, 0}) : Ints({3, 1}));
    EXPECT_TRUE(works(child));
  });
}

TEST(Destroy, DoesNotWaitForPeers) {
  run_ranks(3, [](Rank& rank) {
    Comm comm = rank.join();
    EXPECT_TRUE(works(comm));
    rank.await(rank.index);
    EXPECT_OK(sennit_comm_destroy(comm.release()));
    rank.post();
  });
}

TEST(Destroy, RightAfterACallDoesNotFailPeersThatAreStillInIt) {
  run_ranks(3, [](Rank& rank) {
    for (const size_t count : {size_t{1}, size_t{2000}, kManyInts}) {
      const Comm comm = rank.join();
      Ints data = ints(count, rank.index == 0 ? 7 : 0);
      if (rank.index == 2) linger();
      EXPECT_OK(sennit_broadcast(data.data(), data.data(), count, SENNIT_INT32, 0, comm, SENNIT_BLOCKING));
      EXPECT_TRUE(all_are(data, 7));
    }
  });
}

TEST(Destroy, AcceptsNull) {
  run_alone([] {
    EXPECT_OK(sennit_comm_destroy(nullptr));
    EXPECT_OK(sennit_comm_abort(nullptr));
    EXPECT_OK(sennit_host_stream_destroy(nullptr));
  });
}

void make_and_free(Rank& rank) {
  const Comm comm = rank.join();
  const HostStream stream;
  Comm child;
  ASSERT_OK(sennit_comm_split(comm, rank.index % 2, 0, child.out(), nullptr));
  const Window window(comm, 4096);
  EXPECT_OK(sennit_barrier(comm, stream));
  EXPECT_TRUE(works(child));
  EXPECT_TRUE(works(comm));
  rank.barrier();
  EXPECT_OK(sennit_comm_abort(child.release()));
}

TEST(Destroy, HundredsOfCommunicatorsLeaveNoDescriptorMappingOrThread) {
  run_processes(3, [](Rank& rank) {
    make_and_free(rank);
    const Resources before = count_resources();
    for (int round = 0; round < 100; ++round) ASSERT_NO_FATAL_FAILURE(make_and_free(rank));
    // The kernel lists a joined thread for a moment longer.
    for (int tries = 0; tries < 100 && count_resources().threads > before.threads; ++tries) linger();
    const Resources after = count_resources();
    EXPECT_LE(after.descriptors, before.descriptors);
    EXPECT_LE(after.shared_mappings, before.shared_mappings);
    EXPECT_LE(after.threads, before.threads);
  });
}

TEST(Split, HundredsOfLiveCommunicatorsNeedNoMoreThreadsThanOne) {
  run_processes(2, [](Rank& rank) {
    const Comm parent = rank.join();
    const Resources before = count_resources();
    std::vector<Comm> children(200);
    for (Comm& child : children) ASSERT_OK(sennit_comm_split(parent, 0, 0, child.out(), nullptr));
    for (const Comm& child : children) EXPECT_TRUE(works(child));
    EXPECT_LE(count_resources().threads, before.threads);
  });
}

}  // namespace
}  // namespace sennit::test
