// A peer that is killed, exits or leaves gives the others an error that names it, long before any timeout.
#include <unistd.h>

#include <thread>

#include "support/call.h"
#include "support/ints.h"
#include "support/launch.h"
#include "support/process.h"

namespace sennit::test {
namespace {

void expect_lost(sennit_status status, const Comm& comm, int victim) {
  EXPECT_ERROR(status, REMOTE, rank_name(victim));
  EXPECT_ERROR(sennit_comm_status(comm), REMOTE);
  EXPECT_ERROR(sennit_barrier(comm, SENNIT_BLOCKING), REMOTE, rank_name(victim));
}

// Dying only once all have formed the communicator keeps the failure out of their inits.
TEST(DeadPeer, KilledBeforeACallFailsEveryOtherRank) {
  for (const char* protocol : kProtocols) {
    for (const int victim : {0, 2}) {
      run_processes(4, [&](Rank& rank) {
        const Comm comm = rank.join(config_with("ring", protocol));
        rank.barrier();
        if (rank.index == victim) rank.die();
        Ints data = ints(10'000, 1);
        expect_lost(sum(data, comm), comm, victim);
      });
    }
  }
}

void kill_amid_calls(const char* protocol, bool registered, int victim) {
  SCOPED_TRACE(testing::Message() << protocol << (registered ? ", registered" : ""));
  run_processes(3, [&](Rank& rank) {
    const Comm comm = rank.join(config_with("auto", protocol));
    const Window window(comm, kManyInts * 4);
    Ints plain = ints(kManyInts, 0);
    int32_t* data = registered ? window.as<int32_t>() : plain.data();
    rank.barrier();
    std::jthread killer([&] {
      if (rank.index != victim) return;
      linger();
      rank.die();
    });
    sennit_status status = SENNIT_SUCCESS;
    while (status == SENNIT_SUCCESS) {
      status = sennit_all_reduce(data, data, kManyInts, SENNIT_INT32, SENNIT_SUM, comm, SENNIT_BLOCKING);
    }
    expect_lost(status, comm, victim);
  });
}

TEST(DeadPeer, KilledDuringACallFailsEveryOtherRank) {
  for (const int victim : {0, 1}) {
    for (const char* protocol : kProtocols) kill_amid_calls(protocol, false, victim);
    kill_amid_calls("direct", true, victim);
  }
}

TEST(DeadPeer, IsNoticedWhileItsForkedChildLives) {
  for (const int victim : {0, 1}) {
    run_processes(3, [&](Rank& rank) {
      const Comm comm = rank.join();
      rank.barrier();
      if (rank.index == victim) {
        fork_child([] { pause(); });
        linger();
        rank.die();
      }
      expect_lost(sennit_barrier(comm, SENNIT_BLOCKING), comm, victim);
    });
  }
}

TEST(DeadPeer, ThatExitsOrDestroysEarlyFailsThoseWhoWaitForIt) {
  for (const bool exits : {false, true}) {
    for (const int leaver : {0, 2}) {
      run_processes(3, [&](Rank& rank) {
        Comm comm = rank.join();
        EXPECT_TRUE(works(comm));
        rank.barrier();  // a failure also ends the calls that slower ranks are still in
        if (rank.index != leaver) {
          expect_lost(sennit_barrier(comm, SENNIT_BLOCKING), comm, leaver);
          rank.post();
          return;
        }
        if (exits) _exit(0);
        EXPECT_OK(sennit_comm_destroy(comm.release()));
        rank.await(2);
      });
    }
  }
}

TEST(DeadPeer, IsNoticedAfterRankZeroHasLeftInGoodOrder) {
  run_processes(3, [](Rank& rank) {
    Comm comm = rank.join();
    rank.barrier();
    if (rank.index == 0) {
      EXPECT_OK(sennit_comm_destroy(comm.release()));
      rank.post();
      return;
    }
    rank.await(1);
    linger();
    Ints data = {rank.index};
    EXPECT_OK(rank.index == 2 ? send(data, 1, comm) : receive(data, 2, comm));
    rank.post();
    rank.await(3);
    if (rank.index == 2) rank.die();
    expect_lost(receive(data, 2, comm), comm, 2);
  });
}

TEST(DeadPeer, FailsEveryKindOfWait) {
  run_processes(2, [](Rank& rank) {
    const Comm comms[] = {rank.join(), rank.join(), rank.join(), rank.join(), rank.join(), rank.join()};
    const HostStream stream;
    rank.barrier();
    if (rank.index == 1) {
      rank.await(1);
      rank.die();
    }
    Ints queued = {1}, data = ints(kManyInts, 1);
    Comm child;
    sennit_window window = nullptr;
    EXPECT_OK(sum(queued, comms[0], stream));
    EXPECT_OK(sennit_group_start());
    EXPECT_OK(receive(data, 1, comms[1]));
    rank.post();
    expect_lost(sennit_group_end(), comms[1], 1);
    expect_lost(sennit_host_stream_synchronize(stream), comms[0], 1);
    expect_lost(send(data, 1, comms[2]), comms[2], 1);
    expect_lost(receive(data, 1, comms[3]), comms[3], 1);
    expect_lost(sennit_comm_split(comms[4], 0, 0, child.out(), nullptr), comms[4], 1);
    expect_lost(sennit_window_register(comms[5], data.data(), 4, &window), comms[5], 1);
  });
}

TEST(DeadPeer, LeavesCommunicatorsWithoutItWorking) {
  run_processes(3, [](Rank& rank) {
    const Comm world = rank.join();
    Comm survivors;
    ASSERT_OK(sennit_comm_split(world, rank.index == 0 ? SENNIT_NO_COLOR : 0, 0, survivors.out(), nullptr));
    rank.barrier();
    if (rank.index == 0) rank.die();
    expect_lost(sennit_barrier(world, SENNIT_BLOCKING), world, 0);
    EXPECT_TRUE(works(survivors));
  });
}

}  // namespace
}  // namespace sennit::test
