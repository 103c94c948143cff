// The header's contract for threads, and the idle callback.
#include <thread>

#include "support/idle.h"
#include "support/ints.h"
#include "support/launch.h"

namespace sennit::test {
namespace {

TEST(Threads, TakeTurnsWithOneCommunicator) {
  run_ranks(2, [](Rank& rank) {
    Comm comm = rank.join();
    for (int turn = 0; turn < 5; ++turn) std::thread([&] { EXPECT_TRUE(works(comm)); }).join();
    std::thread([&] { EXPECT_OK(sennit_comm_destroy(comm.release())); }).join();
  });
}

TEST(Threads, UseDifferentCommunicatorsAndOneStreamAtOnce) {
  run_ranks(2, [](Rank& rank) {
    const Comm comms[] = {rank.join(), rank.join(), rank.join()};
    const HostStream stream;
    int callbacks = 0;  // only the stream's thread touches it
    const auto count = [](sennit_status, void* counter) { ++*static_cast<int*>(counter); };
    std::vector<std::jthread> threads;
    for (const Comm& comm : comms) {
      threads.emplace_back([&] {
        for (int round = 0; round < 50; ++round) {
          const Window window(comm, 64);
          EXPECT_TRUE(works(comm));
          EXPECT_OK(sennit_host_stream_add_callback(stream, count, &callbacks));
          EXPECT_OK(sennit_host_stream_synchronize(stream));
        }
      });
    }
    threads.clear();
    EXPECT_EQ(callbacks, 150);
  });
}

TEST(Threads, ACallThatOverlapsAnotherIsRefusedButQueriesAreNot) {
  run_ranks(2, [](Rank& rank) {
    IdleWatch watch;
    const Comm comm = rank.join(watch.config());
    Ints data = {1};
    sennit_window window = nullptr;
    ASSERT_OK(sennit_window_register(comm, data.data(), 4, &window));
    watch.reset();
    std::jthread intruder;
    if (rank.index == 0) {
      intruder = std::jthread([&] {
        watch.await_blocked_call();
        Ints mine = {5};
        EXPECT_ERROR(sum(mine, comm), INVALID_USAGE, "thread");
        EXPECT_ERROR(send(mine, 1, comm), INVALID_USAGE, "thread");
        EXPECT_EQ(mine[0], 5);
        EXPECT_EQ(comm.rank(), 0);
        EXPECT_EQ(comm.size(), 2);
        EXPECT_OK(sennit_comm_status(comm));
        EXPECT_OK(sennit_window_deregister(comm, window));
        rank.post();
      });
    } else {
      rank.await(1);
    }
    EXPECT_OK(sum(data, comm));
    EXPECT_EQ(data[0], 2);
    EXPECT_TRUE(works(comm));
  });
}

TEST(Threads, EachHasItsOwnLastErrorWhichSuccessLeavesAlone) {
  run_alone([] {
    EXPECT_ERROR(sennit_group_end(), INVALID_USAGE);
    const std::string mine = sennit_last_error();
    std::thread([&] {
      EXPECT_NE(sennit_last_error(), mine);
      EXPECT_ERROR(sennit_get_unique_id(nullptr), INVALID_ARGUMENT);
    }).join();
    EXPECT_OK(sennit_mem_free(nullptr));
    EXPECT_EQ(sennit_last_error(), mine);
  });
}

// Rank 1 joins the call only once rank 0's callback has run many times, as MPI's messages may depend on it.
TEST(IdleCallback, KeepsRunningOnTheWaitingThreadWhetherOrNotItLetsItSleep) {
  for (const int stay_awake : {0, 1}) {
    run_ranks(2, [&](Rank& rank) {
      struct Idler {
        Rank& rank;
        int answer;
        bool armed = false;
        std::thread::id caller = std::this_thread::get_id();
      } idler = {rank, stay_awake};
      sennit_config config = sennit_default_config();
      config.idle_user_data = &idler;
      config.idle = [](void* data) {
        const Idler& self = *static_cast<Idler*>(data);
        EXPECT_EQ(std::this_thread::get_id(), self.caller);
        if (self.armed) self.rank.post();
        return self.answer;
      };
      const Comm comm = rank.join(config);
      idler.armed = rank.index == 0;
      if (rank.index == 1) {
        linger();
        rank.await(rank.posts() + 20);
      }
      EXPECT_TRUE(works(comm));
    });
  }
}

}  // namespace
}  // namespace sennit::test
