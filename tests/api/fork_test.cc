// The header's contract for fork. dead_peer_test.cc shows that a child does not hide its parent's death.
#include "support/ints.h"
#include "support/launch.h"
#include "support/process.h"

namespace sennit::test {
namespace {

TEST(Fork, AChildCannotUseOrFreeWhatItInherited) {
  run_processes(2, [](Rank& rank) {
    const Comm comm = rank.join(), other = rank.join();
    const HostStream stream;
    EXPECT_OK(sennit_barrier(comm, stream));
    EXPECT_OK(sennit_host_stream_synchronize(stream));
    EXPECT_TRUE(exits_cleanly(fork_child([&] {
      Ints data = {1};
      sennit_comm child = nullptr;
      EXPECT_ERROR(sum(data, comm), INVALID_USAGE, "fork");
      EXPECT_ERROR(send(data, 1 - rank.index, comm), INVALID_USAGE, "fork");
      EXPECT_ERROR(sennit_comm_split(comm, 0, 0, &child, nullptr), INVALID_USAGE, "fork");
      EXPECT_ERROR(sennit_comm_interrupt(comm), INVALID_USAGE, "fork");
      EXPECT_ERROR(sennit_host_stream_synchronize(stream), INVALID_USAGE, "fork");
      EXPECT_EQ(data[0], 1);
      EXPECT_OK(sennit_comm_destroy(comm));
      EXPECT_OK(sennit_comm_abort(other));
      EXPECT_OK(sennit_host_stream_destroy(stream));
    })));
    linger();
    EXPECT_OK(sennit_barrier(comm, stream));
    EXPECT_TRUE(works(comm));
    EXPECT_TRUE(works(other));
    EXPECT_OK(sennit_host_stream_synchronize(stream));
  });
}

TEST(Fork, WhileCallsAreInFlightLeavesThemUndisturbed) {
  run_processes(2, [](Rank& rank) {
    const Comm comm = rank.join();
    const HostStream stream;
    Ints data = ints(kManyInts, 1);
    for (int call = 0; call < 10; ++call) {
      EXPECT_OK(sum(data, comm, stream));
      EXPECT_TRUE(exits_cleanly(fork_child([] {})));
    }
    EXPECT_OK(sennit_host_stream_synchronize(stream));
    EXPECT_TRUE(all_are(data, 1024));
  });
}

TEST(Fork, AChildSharesTheAllocatorsMemory) {
  run_processes(2, [](Rank& rank) {
    const Comm comm = rank.join();
    const Window window(comm, 4096);
    auto* value = window.as<int32_t>();
    EXPECT_TRUE(exits_cleanly(fork_child([&] { *value = 21; })));
    EXPECT_OK(sennit_all_reduce(value, value, 1, SENNIT_INT32, SENNIT_SUM, comm, SENNIT_BLOCKING));
    EXPECT_EQ(*value, 42);
  });
}

// ThreadSanitizer cannot start a thread in the child of a process that has several.
#ifndef SENNIT_THREAD_SANITIZER
TEST(Fork, ChildrenMayFormTheirOwnCommunicator) {
  run_processes(2, [](Rank& rank) {
    const Comm parents = rank.join();
    const sennit_unique_id id = rank.new_id();
    const pid_t child = fork_child([&] {
      Comm children;
      const HostStream stream;
      ASSERT_OK(sennit_comm_init_rank(children.out(), 2, id, rank.index, nullptr));
      Ints data = ints(kManyInts, 4);
      EXPECT_OK(sum(data, children, stream));
      EXPECT_OK(sennit_host_stream_synchronize(stream));
      EXPECT_TRUE(all_are(data, 8));
    });
    EXPECT_TRUE(works(parents));
    EXPECT_TRUE(exits_cleanly(child));
    EXPECT_TRUE(works(parents));
  });
}
#endif

}  // namespace
}  // namespace sennit::test
