// Short jobs in which every fence, flag and barrier of the kernels matters. On the simulator they run under its race
// detector, and weaken/campaign.sh checks that they fail when any one of those is weakened.
//
// Tests with OneShot or TwoShot in their names are for those kernels, and the rest for the executor. The campaign runs
// them in this order, so the cheap ones come first.
#include <optional>

#include "cuda/support/gpu_ints.h"
#include "cuda/support/machine.h"
#include "cuda/support/member.h"
#include "cuda/support/streams.h"

namespace sennit::test {
namespace {

// Ranks are threads, for the detector sees one process. It knows no order between streams but the kernels' own flags,
// so a buffer must not pass from one rank to another.
void run_audited(Placement placement, int ranks, Variables variables, const RankBody& body) {
  variables.insert({{"GPUSIM_MEMORY", "audited"}, {"GPUSIM_ARCH", "90"}, {"SENNIT_CUDA_MEMORY", "1"}});
  run({ranks, placement, variables}, body);
}

// With system scope, then with device scope.
void run_in_both_scopes(int ranks, const Variables& variables, const RankBody& body) {
  for (const Placement placement : {Placement::kThreadPerGpu, Placement::kThreadsOnOneGpu}) {
    if (!testing::Test::HasFailure()) run_audited(placement, ranks, variables, body);
  }
}

// Copies of the call with different data, all in flight at once. The first `grouped` are one launch of the executor.
void run_in_a_row(Rank& rank, Member& member, Call call, size_t copies, size_t grouped = 0) {
  std::deque<CheckedCall> calls;
  for (call.seed = 0; call.seed < copies; ++call.seed) calls.emplace_back(call, member.endpoint);
  rank.barrier();
  ASSERT_OK(sennit_group_start());
  for (size_t i = 0; i < grouped; ++i) ASSERT_OK(calls[i].issue(member.gpu.stream(0)));
  ASSERT_OK(sennit_group_end());
  for (size_t i = grouped; i < copies; ++i) ASSERT_OK(calls[i].issue(member.gpu.stream(0)));
  ASSERT_OK(member.gpu.synchronize());
  for (const CheckedCall& checked : calls) EXPECT_TRUE(checked.verify());
}

// More messages than a link has slots.
constexpr size_t kReuse = 6;
// With the smallest memory, too many for a packet, and one message.
constexpr size_t kSlotInts = 1024;
// Enough memory and elements for several blocks of packets.
const Variables kSeveralStripes = {{"SENNIT_CUDA_MEMORY", "16"}};
constexpr size_t kStripedInts = 2048;

// ---- Messages ----

void reuse_packet_slots(const char* algorithm, sennit_datatype type) {
  run_audited(Placement::kThreadPerGpu, 2, {}, [&](Rank& rank) {
    Member member(rank, config_with(algorithm, "packet"), 0);
    run_in_a_row(rank, member, {kAllReduce, 200, type}, kReuse);
  });
}

TEST(Ordering, PacketSlotsAreReused) { reuse_packet_slots("one_shot", SENNIT_INT32); }
TEST(Ordering, OneShotReusesPacketSlots) { reuse_packet_slots("one_shot", SENNIT_FLOAT32); }
TEST(Ordering, TwoShotReusesPacketSlots) { reuse_packet_slots("two_shot", SENNIT_FLOAT32); }

// Messages go one way, so that only receipts order the receiver's loads before the sender's next stores.
TEST(Ordering, StagedSlotsAreReused) {
  run_in_both_scopes(2, {}, [](Rank& rank) {
    Member member(rank, config_with("auto", "staged"), 0);
    run_in_a_row(rank, member, {kRelay, kSlotInts}, kReuse, kReuse);
  });
}

// The answer is a packet, which acquires nothing.
TEST(Ordering, ALoanIsReadBeforeItsOwnerOverwritesIt) {
  run_in_both_scopes(2, {}, [](Rank& rank) {
    Member member(rank, sennit_default_config(), 0);
    const GpuInts data(member.gpu, kSlotInts, rank.index), answer(member.gpu, 1, 7);
    const sennit_stream stream = member.gpu.stream(0);
    sennit_window window = nullptr;
    ASSERT_OK(sennit_window_register(member.comm, data.data(), data.bytes(), &window));
    Ints expected = ints(kSlotInts, 0);
    if (rank.index == 0) {
      EXPECT_OK(sennit_send(data.data(), data.count, SENNIT_INT32, 1, member.comm, stream));
      EXPECT_OK(sennit_recv(data.data(), 1, SENNIT_INT32, 1, member.comm, stream));
      expected[0] = 7;
    } else {
      EXPECT_OK(sennit_send(answer.data(), 1, SENNIT_INT32, 0, member.comm, stream));
      EXPECT_OK(sennit_recv(data.data(), data.count, SENNIT_INT32, 0, member.comm, stream));
    }
    ASSERT_OK(member.gpu.synchronize());
    EXPECT_EQ(data.read(), expected);
    EXPECT_OK(sennit_window_deregister(member.comm, window));
  });
}

// The last call's only block reads what another block wrote. That one has no task in the first call.
TEST(Ordering, ACallOfAChainSeesAllBlocksOfTheOneBefore) {
  run_audited(Placement::kThreadPerGpu, 2, kSeveralStripes, [](Rank& rank) {
    Member member(rank, config_with("one_shot", "packet"), 0);
    const GpuInts input(member.gpu, kStripedInts, 1), middle(member.gpu, kStripedInts, 0), last(member.gpu, 1, 0);
    const sennit_stream stream = member.gpu.stream(0);
    ASSERT_OK(sennit_group_start());
    ASSERT_OK(sum(last, member.comm, stream));
    ASSERT_OK(sum(input, middle, member.comm, stream));
    ASSERT_OK(sennit_all_reduce(middle.data() + kStripedInts - 1, last.data(), 1, SENNIT_INT32, SENNIT_SUM, member.comm,
                                stream));
    ASSERT_OK(member.outcome(sennit_group_end()));
    EXPECT_TRUE(last.holds(4));
  });
}

// ---- Failures ----

// The kernel reports its wait, the host answers, and each block learns it from the host or from another block.
void wait_for_a_peer_that_left(const char* algorithm, sennit_datatype type) {
  run_audited(Placement::kThreadPerGpu, 2, kSeveralStripes, [&](Rank& rank) {
    std::optional<Member> member(std::in_place, rank, config_with(algorithm, "packet"));
    if (rank.index == 1) member.reset();
    rank.barrier();
    if (rank.index == 1) return rank.await(1);
    const CheckedCall call({kAllReduce, kStripedInts, type}, member->endpoint);
    EXPECT_ERROR(member->outcome(call.issue(member->gpu.stream(0))), REMOTE, rank_name(1));
    rank.post();
  });
}

TEST(Ordering, AllBlocksGiveUp) { wait_for_a_peer_that_left("one_shot", SENNIT_INT32); }
TEST(Ordering, AllBlocksOfOneShotGiveUp) { wait_for_a_peer_that_left("one_shot", SENNIT_FLOAT32); }

TEST(Ordering, ALoanIsNotTakenUpAfterItsOwnerGaveUp) {
  REQUIRE_SIMULATOR("promise that a peer is lent a window");
  run_audited(Placement::kThreadPerGpu, 2, {}, [](Rank& rank) {
    Member member(rank, config_with("auto", "direct"), 0);
    const GpuInts data(member.gpu, kSlotInts, rank.index);
    sennit_window window = nullptr;
    ASSERT_OK(sennit_window_register(member.comm, data.data(), data.bytes(), &window));
    std::optional<StreamGate> gate;
    if (rank.index == 1) gate.emplace(member.gpu.native(0));
    EXPECT_OK(rank.index == 0
                  ? sennit_send(data.data(), data.count, SENNIT_INT32, 1, member.comm, member.gpu.stream(0))
                  : sennit_recv(data.data(), data.count, SENNIT_INT32, 0, member.comm, member.gpu.stream(0)));
    rank.barrier();
    if (rank.index == 0) {
      EXPECT_OK(sennit_comm_interrupt(member.comm));
      CUDA(cudaStreamSynchronize(member.gpu.native(0)));
    }
    rank.barrier();
    if (gate) gate->open();
    CUDA(cudaStreamSynchronize(member.gpu.native(0)));
    Ints values = ints(data.count, -1);
    CUDA(cudaMemcpy(values.data(), data.data(), data.bytes(), cudaMemcpyDeviceToHost));
    EXPECT_TRUE(all_are(values, rank.index));
    rank.barrier();
  });
}

// A kernel's end publishes everything, so here its one block goes on waiting for another communicator.
TEST(Ordering, AMismatchIsReportedWholeByAKernelThatStillRuns) {
  run_audited(Placement::kThreadPerGpu, 2, {{"SENNIT_CUDA_BLOCKS", "1"}}, [](Rank& rank) {
    Member member(rank);
    Endpoint other(rank.join(sennit_default_config()), member.gpu);
    const GpuInts data(member.gpu, 37, 0), late(member.gpu, 1, rank.index);
    const sennit_stream stream = member.gpu.stream(0);
    if (rank.index == 0) {
      ASSERT_OK(sennit_group_start());
      EXPECT_OK(sennit_recv(data.data(), 25, SENNIT_INT32, 1, member.comm, stream));
      EXPECT_OK(sennit_recv(late.data(), 1, SENNIT_INT32, 1, other.comm, stream));
      EXPECT_OK(sennit_group_end());
      rank.barrier();
      wait_until([&] { return sennit_comm_status(member.comm) != SENNIT_SUCCESS; });
      EXPECT_ERROR(sennit_comm_status(member.comm), MISMATCH, rank_name(1), "148", "100");
      rank.barrier();
    } else {
      rank.barrier();
      EXPECT_OK(sennit_send(data.data(), 37, SENNIT_INT32, 0, member.comm, stream));
      rank.barrier();
      EXPECT_OK(sennit_send(late.data(), 1, SENNIT_INT32, 0, other.comm, stream));
    }
    CUDA(cudaStreamSynchronize(member.gpu.native(0)));
    rank.barrier();
  });
}

// ---- Longer ones ----

// A fold of more than eight sources loads its packets one by one.
TEST(Ordering, ManySourcesAreFoldedFromPackets) {
  REQUIRE_SIMULATOR("run this many ranks quickly");
  run_audited(Placement::kThreadPerGpu, 9, {{"SENNIT_CUDA_MEMORY", "2"}}, [](Rank& rank) {
    Member member(rank, config_with("one_shot", "packet"), 0);
    run_in_a_row(rank, member, {kAllReduce, 4, SENNIT_INT32}, 1);
  });
}

// A link's packet slots are cleared at its steps 508 to 511, and filled again by the next four.
TEST(Ordering, ClearedSlotsAreRefilled) {
  run_audited(Placement::kThreadPerGpu, 2, {}, [](Rank& rank) {
    Member member(rank, config_with("auto", "packet"), 0);
    constexpr size_t kMessages = 516;
    const GpuInts data(member.gpu, kMessages, rank.index + 1);
    const sennit_stream stream = member.gpu.stream(0);
    ASSERT_OK(sennit_group_start());
    for (size_t i = 0; i < kMessages; ++i) {
      ASSERT_OK(rank.index == 0 ? sennit_send(data.data() + i, 1, SENNIT_INT32, 1, member.comm, stream)
                                : sennit_recv(data.data() + i, 1, SENNIT_INT32, 0, member.comm, stream));
    }
    ASSERT_OK(member.outcome(sennit_group_end()));
    EXPECT_TRUE(data.holds(1));
  });
}

TEST(Ordering, OneShotRefillsClearedSlots) {
  constexpr size_t kLeadIn = 504, kAround = 16;
  run_in_both_scopes(2, {}, [](Rank& rank) {
    Member member(rank, config_with("one_shot", "packet"), 0);
    const GpuInts data(member.gpu, 1, 0);
    ASSERT_OK(sennit_group_start());
    for (size_t i = 0; i < kLeadIn; ++i) ASSERT_OK(sum(data, member.comm, member.gpu.stream(0)));
    ASSERT_OK(sennit_group_end());
    run_in_a_row(rank, member, {kAllReduce, 8}, kAround);
  });
}

}  // namespace
}  // namespace sennit::test
