// Non-blocking calls: every way to complete them, and what MPI promises of their progress. A broken promise hangs.
#include <algorithm>
#include <functional>
#include <vector>

#include "world.h"

namespace sennit::test {
namespace {

// A sum of the ranks' numbers, each plus `salt`.
struct Sum {
  void start(MPI_Comm comm, int salt, MPI_Request* request) {
    const int ranks = size_of(comm);
    value = rank_in(comm) + salt;
    expected = ranks * salt + ranks * (ranks - 1) / 2;
    MPI_Iallreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, comm, request);
  }
  ~Sum() { EXPECT_EQ(value, expected); }

  int value = 0;
  int expected = 0;
};

struct Fresh {
  Fresh() { MPI_Comm_dup(MPI_COMM_WORLD, &comm); }
  ~Fresh() { MPI_Comm_free(&comm); }
  MPI_Comm comm;
};

// Each completes some of `n` requests, or none, and files their statuses by request.
using Way = std::function<void(int n, MPI_Request*, MPI_Status*)>;

std::vector<Way> ways_to_complete() {
  const auto each = [](auto complete) -> Way {
    return [=](int n, MPI_Request* r, MPI_Status* s) {
      for (int i = 0, flag = 0; i < n; ++i) {
        if (r[i] != MPI_REQUEST_NULL) complete(&r[i], &flag, &s[i]);
      }
    };
  };
  const auto some = [](auto complete) -> Way {
    return [=](int n, MPI_Request* r, MPI_Status* s) {
      std::vector<int> indices(n);
      std::vector<MPI_Status> statuses(n);
      int count = 0;
      complete(n, r, &count, indices.data(), statuses.data());
      for (int i = 0; i < count; ++i) s[indices[i]] = statuses[i];
    };
  };
  return {
      each([](MPI_Request* r, int*, MPI_Status* s) { MPI_Wait(r, s); }),
      each(MPI_Test),
      each([](MPI_Request* r, int* flag, MPI_Status* s) {
        MPI_Request_get_status(*r, flag, s);
        if (*flag != 0) MPI_Wait(r, s);
      }),
      MPI_Waitall,
      [](int n, MPI_Request* r, MPI_Status* s) {
        int flag = 0;
        MPI_Testall(n, r, &flag, s);
      },
      some([](int n, MPI_Request* r, int* count, int* index, MPI_Status* s) {
        MPI_Waitany(n, r, index, s);
        *count = 1;
      }),
      some([](int n, MPI_Request* r, int* count, int* index, MPI_Status* s) { MPI_Testany(n, r, index, count, s); }),
      some(MPI_Waitsome),
      some(MPI_Testsome),
  };
}

TEST(Requests, CompleteInEveryWayAmongMpisOwn) {
  for (const Way& way : ways_to_complete()) {
    const Fresh fresh;
    const Calls calls;
    const int next = (rank_in() + 1) % size_of(), previous = (rank_in() + size_of() - 1) % size_of();
    int received = -1;
    Sum sums[3];
    std::vector<MPI_Request> requests(7, MPI_REQUEST_NULL);
    MPI_Status statuses[7];
    sums[0].start(fresh.comm, 1, &requests[5]);
    MPI_Irecv(&received, 1, MPI_INT, previous, 7, MPI_COMM_WORLD, &requests[1]);
    sums[1].start(MPI_COMM_WORLD, 2, &requests[2]);
    MPI_Ibarrier(fresh.comm, &requests[3]);
    sums[2].start(fresh.comm, 3, &requests[0]);
    MPI_Isend(&next, 1, MPI_INT, next, 7, MPI_COMM_WORLD, &requests[6]);
    while (std::count(requests.begin(), requests.end(), MPI_REQUEST_NULL) < 7) way(7, requests.data(), statuses);
    EXPECT_EQ(received, rank_in());
    EXPECT_EQ(statuses[1].MPI_TAG, 7);
    EXPECT_TRUE(calls.were(3, 0));
  }
}

// Each rank issues only after the one before it has, and has found its request incomplete.
TEST(Requests, IssuingWaitsForNobodyEvenAsAFirstCall) {
  const Fresh fresh;
  const int rank = rank_in();
  const Calls calls;
  for (int round = 0; round < 2; ++round) {
    if (rank > 0) MPI_Recv(nullptr, 0, MPI_INT, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    Sum sum;
    MPI_Request request;
    sum.start(fresh.comm, round, &request);
    if (rank + 1 < size_of()) {
      int done = 0;
      MPI_Test(&request, &done, MPI_STATUS_IGNORE);
      EXPECT_EQ(done, 0);
      MPI_Send(nullptr, 0, MPI_INT, rank + 1, 0, MPI_COMM_WORLD);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  EXPECT_TRUE(calls.were(2, 0));
}

TEST(Requests, MoveWhileTheirRankIsBlockedInMpi) {
  for (int waiter = 0; waiter < size_of(); ++waiter) {
    const Fresh fresh;
    std::vector<int> data(1 << 20, 1);
    MPI_Request request;
    MPI_Iallreduce(MPI_IN_PLACE, data.data(), 1 << 20, MPI_INT, MPI_SUM, fresh.comm, &request);
    if (rank_in() != waiter) MPI_Recv(nullptr, 0, MPI_INT, waiter, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int to = 0; rank_in() == waiter && to < size_of(); ++to) {
      if (to != waiter) MPI_Send(nullptr, 0, MPI_INT, to, 0, MPI_COMM_WORLD);
    }
    EXPECT_EQ(std::count(data.begin(), data.end(), size_of()), 1 << 20);
  }
}

TEST(Requests, CommunicatorsMayBeUsedInAnyOrder) {
  constexpr int kCount = 6;
  const Fresh fresh[kCount];
  for (int round = 0; round < 20; ++round) {
    Sum sums[kCount];
    MPI_Request requests[kCount];
    for (int i = 0; i < kCount; ++i) {
      const int which = (i + rank_in()) % kCount;
      sums[which].start(fresh[which].comm, which + round, &requests[i]);
    }
    for (MPI_Request& request : requests) MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
}

TEST(Requests, ABlockingCallTakesItsTurnAmongThem) {
  const Fresh fresh;
  std::vector<Sum> sums(200);
  std::vector<MPI_Request> requests(sums.size());
  for (int i = 0; i < 200; ++i) {
    sums[i].start(fresh.comm, i, &requests[i]);
    if (i % 50 == 0) expect_right_sum(fresh.comm);
  }
  for (int i = 199; i >= 0; --i) MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
}

TEST(Requests, OutliveTheirCommunicator) {
  Sum sum;
  MPI_Request request;
  {
    const Fresh fresh;
    MPI_Barrier(fresh.comm);
    sum.start(fresh.comm, 1, &request);
  }
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

}  // namespace
}  // namespace sennit::test
