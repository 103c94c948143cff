// Long lives of one link. Its steps wrap at 1,024, after which an old flag looks like a new one unless it was cleared.
#include <algorithm>
#include <numeric>

#include "cuda/support/gpu_ints.h"
#include "cuda/support/member.h"
#include "cuda/support/streams.h"

namespace sennit::test {
namespace {

constexpr size_t kLap = 1024;
constexpr size_t kOverTwoLaps = 2 * kLap + 80;
// With the smallest memory, each of these is one message on a link's first channel.
constexpr size_t kLargePacketInts = 256, kStagedInts = 1024;
const Variables kSmallestSlots = {{"SENNIT_CUDA_MEMORY", "1"}};

using Counts = std::vector<size_t>;

// No two elements are equal, so that old data shows.
Ints numbered(const Counts& counts, int32_t first) {
  Ints values(std::accumulate(counts.begin(), counts.end(), size_t{0}));
  std::iota(values.begin(), values.end(), first);
  return values;
}

testing::AssertionResult arrived(const Counts& counts, const Ints& actual, const Ints& expected) {
  if (actual == expected) return testing::AssertionSuccess();
  size_t element = std::ranges::mismatch(actual, expected).in1 - actual.begin(), message = 0;
  testing::Message values;
  values << " is " << actual[element] << ", not " << expected[element];
  while (element >= counts[message]) element -= counts[message++];
  return testing::AssertionFailure() << "element " << element << " of message " << message << values;
}

// Rank 0 sends and rank 1 receives. Their groups differ in length, so that neither end keeps the lead.
void send_messages(Member& member, const Counts& counts) {
  const bool sends = member.endpoint.rank == 0;
  const Ints expected = numbered(counts, 1);
  const GpuInts data(member.gpu, sends ? expected : ints(expected.size(), 0));
  sennit_window window = nullptr;
  ASSERT_OK(sennit_window_register(member.comm, data.data(), data.bytes(), &window));
  int32_t* next = data.data();
  for (size_t message = 0; message < counts.size();) {
    ASSERT_OK(sennit_group_start());
    for (const size_t end = std::min(counts.size(), message + (sends ? 61 : 97)); message < end; ++message) {
      ASSERT_OK(sends ? sennit_send(next, counts[message], SENNIT_INT32, 1, member.comm, member.gpu.stream(0))
                      : sennit_recv(next, counts[message], SENNIT_INT32, 0, member.comm, member.gpu.stream(0)));
      next += counts[message];
    }
    ASSERT_OK(sennit_group_end());
  }
  ASSERT_OK(member.gpu.synchronize());
  EXPECT_TRUE(arrived(counts, data.read(), expected));
  EXPECT_OK(sennit_window_deregister(member.comm, window));
}

// In each lap, large packets at the same steps: one for each of a link's four slots.
Counts large_packets_among(size_t others, size_t first_step, size_t messages) {
  Counts counts(messages, others);
  for (size_t message = first_step; message < messages; ++message) {
    if ((message - first_step) % kLap < 4) counts[message] = kLargePacketInts;
  }
  return counts;
}

TEST(LongLink, CarriesMoreThanTwoLapsUnderEachProtocol) {
  for (const char* protocol : kProtocols) {
    run({2, Placement::kProcessPerGpu, kSmallestSlots}, [&](Rank& rank) {
      Member member(rank, config_with("auto", protocol), 0);
      Random random(1);
      Counts counts(kOverTwoLaps);
      for (size_t& count : counts) count = 1 + random.below(24);
      send_messages(member, counts);
      if (member.gpu.shares_windows()) {
        EXPECT_STREQ(member.comm.info().protocol, protocol);
      }
    });
  }
}

TEST(LongLink, CarriesMoreThanTwoLapsOfMixedProtocols) {
  for (const Placement placement : {Placement::kThreadPerGpu, Placement::kPinnedHost}) {
    run({2, placement, kSmallestSlots}, [](Rank& rank) {
      Member member(rank, sennit_default_config(), 0);
      Random random(2);
      Counts counts(kOverTwoLaps);
      for (size_t& count : counts) count = random.one_in(8) ? kStagedInts : 1 + random.below(kLargePacketInts);
      send_messages(member, counts);
    });
  }
}

TEST(LongLink, BelievesNoFlagOfALargePacketAfterALapOfTinyOnes) {
  for (const size_t first_step : {0, 510, 1020}) {
    run({2, Placement::kProcessPerGpu, kSmallestSlots}, [&](Rank& rank) {
      Member member(rank, config_with("auto", "packet"), 0);
      send_messages(member, large_packets_among(1, first_step, first_step + kLap + 4));
    });
  }
}

TEST(LongLink, BelievesNoFlagOfAPacketAfterALapOfOtherProtocols) {
  for (const Placement placement : {Placement::kProcessPerGpu, Placement::kPinnedHost}) {
    run({2, placement, kSmallestSlots}, [](Rank& rank) {
      Member member(rank, sennit_default_config(), 0);
      send_messages(member, {kStagedInts});
      EXPECT_STRNE(member.comm.info().protocol, "packet");
      send_messages(member, large_packets_among(kStagedInts, 0, kLap + 4));
      EXPECT_STREQ(member.comm.info().protocol, "packet");
    });
  }
}

// A collective's flags hold its number, so only a replay can meet its own again.
TEST(LongLink, BelievesNoOldFlagInAReplayedSmallAllReduce) {
  constexpr size_t kTinyCalls = 33, kTinyReplays = 31;
  static_assert(1 + kTinyCalls * kTinyReplays == kLap);
  for (const char* algorithm : {"one_shot", "two_shot"}) {
    run({2, Placement::kProcessPerGpu, kSmallestSlots}, [&](Rank& rank) {
      Member member(rank, config_with(algorithm));
      cudaStream_t stream = member.gpu.native(0);
      CheckedCall large({kAllReduce, kLargePacketInts}, member.endpoint);
      const CheckedCall tiny({kAllReduce, 8}, member.endpoint);
      const Graph large_one(stream, [&] { EXPECT_OK(large.issue(member.gpu.stream(0))); });
      const Graph tiny_ones(stream, [&] {
        for (size_t call = 0; call < kTinyCalls; ++call) EXPECT_OK(tiny.issue(member.gpu.stream(0)));
      });
      large_one.replay(stream);
      for (size_t replay = 0; replay < kTinyReplays; ++replay) tiny_ones.replay(stream);
      EXPECT_TRUE(tiny.verify());
      large.refill(1);
      rank.barrier();
      if (rank.index == 1) linger();
      large_one.replay(stream);
      ASSERT_OK(member.gpu.synchronize());
      EXPECT_TRUE(large.verify());
    });
  }
}

TEST(FastSender, OverwritesNothingThatASlowReceiverHasYetToRead) {
  for (const char* protocol : kProtocols) {
    run({3, Placement::kProcessPerGpu, kSmallestSlots}, [&](Rank& rank) {
      Member member(rank, config_with("auto", protocol));
      Random random(3);
      std::deque<CheckedCall> calls;
      for (const Collective collective : {kRelay, kBroadcast}) {
        for (int left = 12; left > 0; --left) {
          Call call = random_call(random, collective, 1 + random.below(3000), rank.size);
          call.root = 0;
          calls.emplace_back(call, member.endpoint);
        }
      }
      rank.barrier();
      for (size_t call = 0; call < calls.size(); ++call) {
        if (rank.index == 1 && call % 6 == 0) linger();
        ASSERT_OK(calls[call].issue(member.gpu.stream(0)));
      }
      ASSERT_OK(member.gpu.synchronize());
      for (const CheckedCall& call : calls) EXPECT_TRUE(call.verify());
    });
  }
}

}  // namespace
}  // namespace sennit::test
