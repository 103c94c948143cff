// A Sennit communicator follows its MPI communicator from first use to the end, and no further.
#include <sys/resource.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <thread>
#include <vector>

#include "world.h"

namespace sennit::test {
namespace {

MPI_Comm duplicate(MPI_Comm comm = MPI_COMM_WORLD) {
  MPI_Comm copy;
  MPI_Comm_dup(comm, &copy);
  return copy;
}

// Its members and their order change with `round`.
MPI_Comm split(MPI_Comm comm, int round) {
  MPI_Comm part;
  MPI_Comm_split(comm, rank_in(comm) % (1 + round % 3), round % 2 == 0 ? rank_in(comm) : -rank_in(comm), &part);
  return part;
}

// Open descriptors and anonymous shared mappings.
std::pair<ptrdiff_t, int> resources() {
  int mappings = 0;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) mappings += line.find("/memfd:") != std::string::npos ? 1 : 0;
  return {std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {}), mappings};
}

void on_free(MPI_Comm comm, MPI_Comm_delete_attr_function* destructor) {
  int key = 0;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, destructor, &key, nullptr);
  MPI_Comm_set_attr(comm, key, nullptr);
  MPI_Comm_free_keyval(&key);
}

void expect_right_count_later(MPI_Comm comm) {
  int count = 1;
  MPI_Request request;
  MPI_Iallreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, comm, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  EXPECT_EQ(count, size_of(comm));
}

void come_and_go(int rounds) {
  expect_right_sum(MPI_COMM_WORLD);
  const auto before = resources();
  const Calls calls;
  for (int round = 0; round < rounds; ++round) {
    MPI_Comm part = split(MPI_COMM_WORLD, round);
    (round % 7 == 0 ? expect_right_count_later : expect_right_sum)(part);
    // Other tools free through PMPI.
    (round % 5 == 0 ? PMPI_Comm_free : round % 5 == 1 ? MPI_Comm_disconnect : MPI_Comm_free)(&part);
  }
  EXPECT_TRUE(calls.were(rounds, 0));
  EXPECT_EQ(resources(), before);
}

TEST(Communicators, HundredsComeAndGoAndLeaveNothing) { come_and_go(200); }
TEST(Thousands, ComeAndGoAndLeaveNothing) { come_and_go(2000); }

TEST(Thousands, LiveAtOnceWithoutADescriptorEach) {
  std::vector<MPI_Comm> copies(1200);
  const ptrdiff_t descriptors = resources().first;
  const Calls calls;
  for (size_t i = 0; i < copies.size(); ++i) {
    copies[i] = duplicate();
    (i % 7 == 0 ? expect_right_count_later : expect_right_sum)(copies[i]);
  }
  EXPECT_TRUE(calls.were(copies.size(), 0));
  EXPECT_EQ(resources().first, descriptors);
  for (MPI_Comm& copy : copies) MPI_Comm_free(&copy);
}

TEST(Communicators, ManyLiveOnesAreToldApart) {
  std::vector<MPI_Comm> parts = {MPI_COMM_SELF};
  for (int round = 0; round < 20; ++round) parts.push_back(split(MPI_COMM_WORLD, round));
  const Calls calls;
  for (int pass = 0; pass < 3; ++pass) {
    for (MPI_Comm part : parts) expect_right_sum(part);
  }
  EXPECT_TRUE(calls.were(63, 0));
  for (size_t i = 1; i < parts.size(); ++i) MPI_Comm_free(&parts[i]);
}

TEST(Communicators, DuplicatesOutliveTheirOriginal) {
  const Calls calls;
  MPI_Comm original = duplicate();
  expect_right_sum(original);
  MPI_Comm copy = duplicate(original);
  MPI_Comm_free(&original);
  expect_right_sum(copy);
  MPI_Comm_free(&copy);
  EXPECT_TRUE(calls.were(2, 0));
}

TEST(Communicators, ARootMayFreeOneWhileOthersStillReceive) {
  MPI_Comm comm = duplicate();
  expect_right_sum(comm);
  if (rank_in() != 0) std::this_thread::sleep_for(std::chrono::milliseconds(50));
  int value = rank_in() == 0 ? 42 : 0;
  MPI_Bcast(&value, 1, MPI_INT, 0, comm);
  MPI_Comm_free(&comm);
  EXPECT_EQ(value, 42);
}

TEST(Communicators, ACollectiveInAnAttributesDestructorLeavesNoTrace) {
  const Calls calls;
  for (int round = 0; round < 12; ++round) {
    MPI_Comm part = split(MPI_COMM_WORLD, round);
    on_free(part, [](MPI_Comm comm, int, void*, void*) {
      expect_right_sum(comm);
      return MPI_SUCCESS;
    });
    expect_right_sum(part);
    MPI_Comm_free(&part);
  }
  EXPECT_TRUE(calls.were(12, 12));
}

TEST(Communicators, InterCommunicatorsGoToMpi) {
  if (size_of() < 2) GTEST_SKIP() << "needs two ranks";
  const bool first = rank_in() == 0;
  MPI_Comm side;
  MPI_Comm inter;
  MPI_Comm_split(MPI_COMM_WORLD, first ? 0 : 1, 0, &side);
  MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, first ? 1 : 0, 0, &inter);
  const Calls calls;
  const int one = 1;
  int others = 0;
  MPI_Allreduce(&one, &others, 1, MPI_INT, MPI_SUM, inter);
  EXPECT_EQ(others, first ? size_of() - 1 : 1);
  int value = first ? 42 : 0;
  MPI_Bcast(&value, 1, MPI_INT, first ? MPI_ROOT : 0, inter);
  EXPECT_EQ(value, 42);
  MPI_Request request;
  MPI_Iallreduce(&one, &value, 1, MPI_INT, MPI_SUM, inter, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  EXPECT_EQ(value, others);
  std::vector<int> theirs(others);
  const std::vector<int> ours(others, first ? 1 : 2);
  MPI_Alltoall(ours.data(), 1, MPI_INT, theirs.data(), 1, MPI_INT, inter);
  EXPECT_EQ(theirs, std::vector(others, first ? 2 : 1));
  EXPECT_TRUE(calls.were(0, 4));
  MPI_Comm_free(&inter);
  MPI_Comm_free(&side);
}

TEST(Communicators, OneFreedByAnotherThreadIsForgotten) {
  for (int round = 0; round < 12; ++round) {
    MPI_Comm part = split(MPI_COMM_WORLD, round);
    expect_right_sum(part);
    std::thread([&] { MPI_Comm_free(&part); }).join();
  }
}

TEST(Communicators, ThreadsCreateUseAndFreeThemAtOnce) {
  constexpr int kThreads = 3;
  constexpr int kRounds = 10;
  int threading = 0;
  MPI_Query_thread(&threading);
  ASSERT_EQ(threading, MPI_THREAD_MULTIPLE);
  const Calls calls;
  std::vector<std::thread> threads;
  threads.reserve(kThreads);
  for (int i = 0; i < kThreads; ++i) {
    threads.emplace_back([i, own = duplicate()]() mutable {
      for (int round = 0; round < kRounds; ++round) {
        MPI_Comm part = split(own, round + i);
        for (MPI_Comm comm : {part, own}) {
          if (round % 2 == 0) expect_right_sum(comm);
          expect_right_count_later(comm);
          if (round % 2 == 1) expect_right_sum(comm);
        }
        MPI_Comm_free(&part);
      }
      MPI_Comm_free(&own);
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_TRUE(calls.were(kThreads * kRounds * 4, 0));
}

TEST(Communicators, OneRankWithoutDescriptorsTakesAllToMpi) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "UBSan needs free descriptors to check the type of an exception";
#endif
  MPI_Comm copy = duplicate();
  rlimit usual = {};
  getrlimit(RLIMIT_NOFILE, &usual);
  const rlimit lowered = {256, usual.rlim_max};
  std::vector<int> taken;
  if (rank_in() == size_of() - 1) {
    ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &lowered), 0);
    for (int next = dup(STDERR_FILENO); next >= 0; next = dup(STDERR_FILENO)) taken.push_back(next);
  }
  const Calls calls;
  expect_right_sum(copy);
  for (const int descriptor : taken) close(descriptor);
  setrlimit(RLIMIT_NOFILE, &usual);
  expect_right_sum(copy);
  EXPECT_TRUE(calls.were(0, 2));
  MPI_Comm_free(&copy);
}

// Leaves a collective for MPI_Finalize to run, as libraries do to clean up.
TEST(Finalize, RunsACollectiveFromMpiCommSelf) {
  on_free(MPI_COMM_SELF, [](MPI_Comm, int, void*, void*) {
    expect_right_sum(MPI_COMM_WORLD);
    return MPI_SUCCESS;
  });
  expect_right_sum(MPI_COMM_WORLD);
}

// Run with a setting that keeps Sennit from starting.
TEST(Fallback, LeavesEveryCallToMpi) {
  const Calls calls;
  MPI_Comm copy = duplicate();
  for (MPI_Comm comm : {MPI_COMM_WORLD, copy}) {
    expect_right_count_later(comm);
    expect_right_sum(comm);
  }
  MPI_Comm_free(&copy);
  EXPECT_TRUE(calls.were(0, 4));
}

}  // namespace
}  // namespace sennit::test
