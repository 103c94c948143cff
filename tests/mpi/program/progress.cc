// MPI's pending messages move while a rank waits inside Sennit.
#include <functional>
#include <vector>

#include "world.h"

namespace sennit::test {
namespace {

// The last rank enters `collective` only once it has rank 0's large message, and rank 0 is in there already.
void send_across(const std::function<void()>& collective) {
  constexpr int kBytes = 4 << 20;
  const int last = size_of() - 1;
  const std::vector<uint8_t> sent(kBytes, 42);
  std::vector<uint8_t> received(kBytes);
  expect_right_sum(MPI_COMM_WORLD);  // a first call would make progress anyway, as it sets up through MPI

  const Calls calls;
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank_in() == 0) MPI_Isend(sent.data(), kBytes, MPI_BYTE, last, 1, MPI_COMM_WORLD, &request);
  if (rank_in() == last) MPI_Recv(received.data(), kBytes, MPI_BYTE, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  collective();
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  EXPECT_TRUE(rank_in() != last || received == sent);
  EXPECT_TRUE(calls.were(1, 0));
}

TEST(Progress, APendingSendCompletesDuringEachCollective) {
  const std::vector<int> input(size_of(), 1);
  std::vector<int> output(size_of());
  send_across([] { expect_right_sum(MPI_COMM_WORLD); });
  send_across([] { MPI_Barrier(MPI_COMM_WORLD); });
  send_across([&] {
    MPI_Request request;
    MPI_Iallgather(input.data(), 1, MPI_INT, output.data(), 1, MPI_INT, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  });
  send_across([&] { MPI_Bcast(output.data(), 1, MPI_INT, size_of() - 1, MPI_COMM_WORLD); });
  send_across([&] { MPI_Reduce(input.data(), output.data(), 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD); });
  send_across([&] { MPI_Allgather(input.data(), 1, MPI_INT, output.data(), 1, MPI_INT, MPI_COMM_WORLD); });
  send_across([&] { MPI_Reduce_scatter_block(input.data(), output.data(), 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD); });
}

TEST(Progress, NoRankLeavesABarrierBeforeTheLastHasEntered) {
  const int last = size_of() - 1;
  if (last == 0) GTEST_SKIP() << "needs two ranks";
  for (int round = 0; round < 2; ++round) {
    for (int look = 0, left = 0; rank_in() == last && look < 2000; ++look) {
      MPI_Iprobe(0, 9, MPI_COMM_WORLD, &left, MPI_STATUS_IGNORE);
      EXPECT_EQ(left, 0);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank_in() == 0) MPI_Send(nullptr, 0, MPI_INT, last, 9, MPI_COMM_WORLD);
    if (rank_in() == last) MPI_Recv(nullptr, 0, MPI_INT, 0, 9, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
}

// A probe that finds a message returns without driving the others.
TEST(Progress, UnreceivedMessagesNeitherStallItNorGetLost) {
  const int tags[] = {0, 1, 2};
  std::vector<MPI_Request> requests;
  for (MPI_Comm comm : {MPI_COMM_SELF, MPI_COMM_WORLD}) {
    for (const int& tag : tags) {
      if (comm == MPI_COMM_WORLD && tag == 1) continue;  // the large message's tag
      MPI_Isend(&tag, 1, MPI_INT, rank_in(comm), tag, comm, &requests.emplace_back());
    }
  }
  send_across([] { expect_right_sum(MPI_COMM_WORLD); });
  for (MPI_Comm comm : {MPI_COMM_SELF, MPI_COMM_WORLD}) {
    for (const int tag : tags) {
      if (comm == MPI_COMM_WORLD && tag == 1) continue;
      int received = -1;
      MPI_Recv(&received, 1, MPI_INT, rank_in(comm), tag, comm, MPI_STATUS_IGNORE);
      EXPECT_EQ(received, tag);
    }
  }
  MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
}

}  // namespace
}  // namespace sennit::test
