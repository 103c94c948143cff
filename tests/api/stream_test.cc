#include <thread>

#include "support/gate.h"
#include "support/ints.h"
#include "support/launch.h"

namespace sennit::test {
namespace {

TEST(HostStream, ACallReturnsOnceQueuedAndQueryTellsWhenItIsDone) {
  run_ranks(2, [](Rank& rank) {
    const Comm comm = rank.join();
    const HostStream stream;
    EXPECT_OK(sennit_host_stream_query(stream));
    Ints data = ints(1000, 1);
    if (rank.index == 1) rank.await(1);
    EXPECT_OK(sum(data, comm, stream));
    if (rank.index == 0) {
      EXPECT_EQ(sennit_host_stream_query(stream), SENNIT_IN_PROGRESS);
      rank.post();
    }
    wait_until([&] { return sennit_host_stream_query(stream) != SENNIT_IN_PROGRESS; });
    EXPECT_OK(sennit_host_stream_query(stream));
    EXPECT_TRUE(all_are(data, 2));
  });
}

TEST(HostStream, CallbacksRunBetweenTheCallsOnTheStreamsThreadAndMayQueueMore) {
  run_ranks(2, [](Rank& rank) {
    const Comm comm = rank.join();
    const HostStream stream;
    struct Chain {
      sennit_comm comm;
      const HostStream& stream;
      std::thread::id caller = std::this_thread::get_id();
      Ints data = {1}, seen = {};
      std::atomic<bool> done = false;

      void queue() {
        EXPECT_OK(sum(data, comm, stream));
        EXPECT_OK(sennit_host_stream_add_callback(stream, &Chain::resume, this));
      }
      static void resume(sennit_status status, void* self) {
        Chain& chain = *static_cast<Chain*>(self);
        EXPECT_OK(status);
        EXPECT_NE(std::this_thread::get_id(), chain.caller);
        chain.seen.push_back(chain.data[0]);
        chain.seen.size() < 3 ? chain.queue() : chain.done.store(true);
      }
    } chain = {comm, stream};
    chain.queue();
    wait_until([&] { return chain.done.load(); });
    EXPECT_OK(sennit_host_stream_synchronize(stream));
    EXPECT_EQ(chain.seen, Ints({2, 4, 8}));
  });
}

TEST(HostStream, ACommunicatorsCallsRunInTheOrderOfIssueWhateverTheirStreams) {
  run_ranks(2, [](Rank& rank) {
    const Comm comm = rank.join();
    const HostStream slow, other;
    Ints a = ints(50, 1), b = ints(50, 0), c = ints(50, 0);
    EXPECT_OK(sennit_host_stream_add_callback(
        slow, [](sennit_status, void*) { linger(); }, nullptr));
    EXPECT_OK(sum(a, comm, slow));
    EXPECT_OK(sennit_all_reduce(a.data(), b.data(), 50, SENNIT_INT32, SENNIT_SUM, comm, other));
    EXPECT_OK(sennit_all_reduce(b.data(), c.data(), 50, SENNIT_INT32, SENNIT_SUM, comm, SENNIT_BLOCKING));
    EXPECT_TRUE(all_are(c, 8));
  });
}

TEST(HostStream, HoldsThousandsOfCallsAndCopiesTheirCountArrays) {
  run_ranks(2, [](Rank& rank) {
    const Comm comm = rank.join();
    const HostStream stream;
    const int32_t mine = rank.index + 1;
    Ints gathered = ints(2000, 0);
    Gate gate(stream);
    for (size_t call = 0; call < 1000; ++call) {
      const std::vector<size_t> counts = {1, 1}, displacements = {call, 1000 + call};
      EXPECT_OK(
          sennit_all_gather_v(&mine, gathered.data(), counts.data(), displacements.data(), SENNIT_INT32, comm, stream));
    }
    gate.open();
    EXPECT_OK(sennit_host_stream_synchronize(stream));
    Ints expected = ints(1000, 1);
    expected.resize(2000, 2);
    EXPECT_EQ(gathered, expected);
  });
}

TEST(HostStream, DestroyingItOrItsCommunicatorOrAskingForInfoFinishesTheQueuedCalls) {
  run_ranks(2, [](Rank& rank) {
    Comm comm = rank.join();
    Ints data = ints(1000, 1);
    const auto queue_late = [&](sennit_host_stream stream) {
      EXPECT_OK(sennit_host_stream_add_callback(
          stream, [](sennit_status, void*) { linger(); }, nullptr));
      EXPECT_OK(sum(data, comm, sennit_on_host_stream(stream)));
    };
    sennit_host_stream doomed = nullptr;
    ASSERT_OK(sennit_host_stream_create(&doomed));
    queue_late(doomed);
    EXPECT_OK(sennit_host_stream_destroy(doomed));
    EXPECT_TRUE(all_are(data, 2));

    const HostStream stream;
    queue_late(stream);
    EXPECT_STRNE(comm.info().algorithm, "none");
    EXPECT_TRUE(all_are(data, 4));
    queue_late(stream);
    EXPECT_OK(sennit_comm_destroy(comm.release()));
    EXPECT_TRUE(all_are(data, 8));
  });
}

TEST(HostStream, ReportsAFailureToCallbacksToQueryAndToOneSynchronize) {
  run_ranks(2, [](Rank& rank) {
    const Comm broken = rank.join(), healthy = rank.join();
    const HostStream stream;
    Ints uneven = ints(1 + rank.index, 1), data = {1};
    bool called = false;
    const auto check = [](sennit_status status, void* flag) {
      EXPECT_ERROR(status, MISMATCH, "all_reduce");
      *static_cast<bool*>(flag) = true;
    };
    Gate gate(stream);
    EXPECT_OK(sum(uneven, broken, stream));
    EXPECT_OK(sum(data, healthy, stream));
    EXPECT_OK(sennit_host_stream_add_callback(stream, check, &called));
    rank.barrier();
    gate.open();
    wait_until([&] { return sennit_host_stream_query(stream) != SENNIT_IN_PROGRESS; });
    EXPECT_ERROR(sennit_host_stream_query(stream), MISMATCH, "all_reduce");
    EXPECT_ERROR(sennit_host_stream_synchronize(stream), MISMATCH, "all_reduce");
    EXPECT_TRUE(called);
    EXPECT_EQ(data[0], 2);
    EXPECT_OK(sennit_host_stream_synchronize(stream));
  });
}

TEST(HostStream, ACallbackThatWaitsForItsOwnStreamIsRefused) {
  run_alone([] {
    const HostStream stream;
    const auto wait = [](sennit_status, void* self) {
      EXPECT_ERROR(sennit_host_stream_synchronize(static_cast<sennit_host_stream>(self)), INVALID_USAGE, "callback");
    };
    EXPECT_OK(sennit_host_stream_add_callback(stream, wait, static_cast<sennit_host_stream>(stream)));
    EXPECT_OK(sennit_host_stream_synchronize(stream));
  });
}

}  // namespace
}  // namespace sennit::test
