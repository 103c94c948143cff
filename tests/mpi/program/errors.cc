// Bad arguments fail as they do in MPI, and Sennit's failures reach the communicator's error handler.
#include <cstdio>
#include <string>
#include <vector>

#include "world.h"

namespace sennit::test {
namespace {

int class_of(int code) {
  int error_class = 0;
  MPI_Error_class(code, &error_class);
  return error_class;
}

std::string text_of(int code) {
  char text[MPI_MAX_ERROR_STRING];
  int length = 0;
  MPI_Error_string(code, text, &length);
  return text;
}

class Errors : public testing::Test {
 protected:
  Errors() {
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(record, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Errhandler_free(&handler);
    raised.clear();
  }
  ~Errors() override {
    MPI_Comm_free(&comm);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
  }

  static void record(MPI_Comm* where, int* code, ...) { raised.emplace_back(*where, *code); }

  // The same class of error, raised once, on the same communicator.
  template <class... Parameters>
  void expect_refused_alike(int (*preloaded)(Parameters...), int (*own)(Parameters...),
                            std::type_identity_t<Parameters>... arguments) {
    SCOPED_TRACE(testing::Message() << "refusal " << ++refusals_);
    raised.clear();
    const int expected = own(arguments...);
    ASSERT_NE(expected, MPI_SUCCESS);
    EXPECT_EQ(class_of(preloaded(arguments...)), class_of(expected));
    ASSERT_EQ(raised.size(), 2U);
    EXPECT_EQ(raised[1].first, raised[0].first);
    EXPECT_EQ(class_of(raised[1].second), class_of(expected));
  }

  void make_bad_calls() {
    int in[8] = {};
    int out[8] = {};
    MPI_Datatype uncommitted;
    MPI_Type_contiguous(1, MPI_INT, &uncommitted);
    expect_refused_alike(MPI_Allreduce, PMPI_Allreduce, in, out, 1, MPI_FLOAT, MPI_BXOR, comm);
    expect_refused_alike(MPI_Allreduce, PMPI_Allreduce, in, out, 1, MPI_INT, MPI_OP_NULL, comm);
    expect_refused_alike(MPI_Allreduce, PMPI_Allreduce, in, out, 1, MPI_INT, MPI_SUM, MPI_COMM_NULL);
    expect_refused_alike(MPI_Allreduce, PMPI_Allreduce, in, in, 2, MPI_INT, MPI_SUM, comm);
    expect_refused_alike(MPI_Allreduce, PMPI_Allreduce, in, MPI_IN_PLACE, 1, MPI_INT, MPI_SUM, comm);
    expect_refused_alike(MPI_Reduce, PMPI_Reduce, in, out, 1, MPI_INT, MPI_SUM, size_of(), comm);
    expect_refused_alike(MPI_Reduce, PMPI_Reduce, MPI_IN_PLACE, MPI_IN_PLACE, 1, MPI_INT, MPI_SUM, 0, comm);
    expect_refused_alike(MPI_Reduce, PMPI_Reduce, in, in, 1, MPI_INT, MPI_SUM, rank_in(), comm);
    expect_refused_alike(MPI_Reduce_scatter_block, PMPI_Reduce_scatter_block, in, MPI_IN_PLACE, 1, MPI_INT, MPI_SUM,
                         comm);
    expect_refused_alike(MPI_Bcast, PMPI_Bcast, in, 1, MPI_INT, -1, comm);
    expect_refused_alike(MPI_Bcast, PMPI_Bcast, in, -1, MPI_INT, 0, comm);
    expect_refused_alike(MPI_Bcast, PMPI_Bcast, in, 1, MPI_DATATYPE_NULL, 0, comm);
    expect_refused_alike(MPI_Bcast, PMPI_Bcast, in, 1, uncommitted, 0, comm);
    expect_refused_alike(MPI_Allgather, PMPI_Allgather, in, -1, MPI_INT, out, 1, MPI_INT, comm);
    expect_refused_alike(MPI_Allgather, PMPI_Allgather, in, 1, uncommitted, out, 1, MPI_INT, comm);
    expect_refused_alike(MPI_Allgather, PMPI_Allgather, in, 1, MPI_INT, out, 1, MPI_DATATYPE_NULL, comm);
    expect_refused_alike(MPI_Allgather, PMPI_Allgather, in, 1, MPI_INT, MPI_IN_PLACE, 1, MPI_INT, comm);
    const std::vector<int> negative(size_of(), -1), zeros(size_of());
    const int *bad = negative.data(), *at = zeros.data();
    MPI_Request request;
    expect_refused_alike(MPI_Barrier, PMPI_Barrier, MPI_COMM_NULL);
    expect_refused_alike(MPI_Gather, PMPI_Gather, in, 1, MPI_INT, out, 1, MPI_INT, size_of(), comm);
    expect_refused_alike(MPI_Gatherv, PMPI_Gatherv, in, 1, MPI_INT, out, bad, at, MPI_INT, 0, comm);
    expect_refused_alike(MPI_Scatter, PMPI_Scatter, in, 1, MPI_INT, out, -1, MPI_INT, 0, comm);
    expect_refused_alike(MPI_Scatterv, PMPI_Scatterv, in, bad, at, MPI_INT, out, 1, MPI_INT, 0, comm);
    expect_refused_alike(MPI_Alltoall, PMPI_Alltoall, in, 1, uncommitted, out, 1, MPI_INT, comm);
    expect_refused_alike(MPI_Alltoallv, PMPI_Alltoallv, in, bad, at, MPI_INT, out, at, at, MPI_INT, comm);
    expect_refused_alike(MPI_Reduce_scatter, PMPI_Reduce_scatter, in, out, bad, MPI_INT, MPI_SUM, comm);
    expect_refused_alike(MPI_Exscan, PMPI_Exscan, in, out, 1, MPI_FLOAT, MPI_BXOR, comm);
    expect_refused_alike(MPI_Iallreduce, PMPI_Iallreduce, in, out, 1, MPI_FLOAT, MPI_BXOR, comm, &request);
    expect_refused_alike(MPI_Ibcast, PMPI_Ibcast, in, 1, MPI_INT, -1, comm, &request);
#ifdef OPEN_MPI  // after these, MPICH 4.0 crashes or hangs by itself
    expect_refused_alike(MPI_Iallreduce, PMPI_Iallreduce, in, out, -1, MPI_INT, MPI_SUM, comm, &request);
    expect_refused_alike(MPI_Allreduce, PMPI_Allreduce, in, out, -1, MPI_INT, MPI_SUM, comm);
    expect_refused_alike(MPI_Reduce_scatter_block, PMPI_Reduce_scatter_block, in, out, -1, MPI_INT, MPI_SUM, comm);
    expect_refused_alike(MPI_Bcast, PMPI_Bcast, MPI_IN_PLACE, 1, MPI_INT, 0, comm);
    expect_refused_alike(MPI_Scan, PMPI_Scan, in, out, -1, MPI_INT, MPI_SUM, comm);
#endif
    MPI_Type_free(&uncommitted);
  }

  void expect_raised(int code, int error_class, const std::string& text) {
    EXPECT_EQ(class_of(code), error_class);
    const bool has_text = text_of(code).find(text) != std::string::npos;
#ifdef OPEN_MPI
    EXPECT_TRUE(has_text) << text_of(code);
#else
    EXPECT_TRUE(has_text || code == error_class) << text_of(code);
#endif
    EXPECT_EQ(raised, (decltype(raised){{comm, code}}));
    raised.clear();
  }

  static inline std::vector<std::pair<MPI_Comm, int>> raised;
  MPI_Comm comm;

 private:
  int refusals_ = 0;
};

TEST_F(Errors, OneRanksBadArgumentsGetMpisOwnErrorBeforeAndAfterFirstUse) {
  for (int pass = 0; pass < 2; ++pass) {
    if (rank_in() == 0) make_bad_calls();
    expect_right_sum(comm);
  }
}

TEST_F(Errors, ANullBufferIsRefusedAndTheCommunicatorStaysUsable) {
  int data[4] = {};
  expect_raised(MPI_Allreduce(nullptr, data, 1, MPI_INT, MPI_SUM, comm), MPI_ERR_BUFFER, "MPI_Allreduce in Sennit");
  expect_raised(MPI_Bcast(nullptr, 1, MPI_INT, 0, comm), MPI_ERR_BUFFER, "MPI_Bcast in Sennit");
  expect_raised(MPI_Allgather(data, 1, MPI_INT, nullptr, 1, MPI_INT, comm), MPI_ERR_BUFFER, "MPI_Allgather in Sennit");
  expect_right_sum(comm);
}

TEST_F(Errors, DifferentCountsRaiseSennitsTextOnEveryRank) {
  if (size_of() < 2) GTEST_SKIP() << "needs two ranks";
  MPI_Comm_set_name(comm, "solver");
  int data[2] = {};
  const int code = MPI_Allreduce(MPI_IN_PLACE, data, rank_in() == 0 ? 1 : 2, MPI_INT, MPI_SUM, comm);
  expect_raised(code, MPI_ERR_OTHER, "solver");
  expect_right_sum(MPI_COMM_WORLD);
}

TEST_F(Errors, ARankWithoutMemoryToPackReleasesItsPeers) {
  MPI_Datatype repeated;  // one int over and over: 2^58 bytes in all
  MPI_Type_vector(1 << 28, 1, 0, MPI_INT, &repeated);
  MPI_Type_commit(&repeated);
  int value = 0;
  const bool is_root = rank_in() == 0;
  const int code = MPI_Bcast(&value, is_root ? 1 << 28 : 1, is_root ? repeated : MPI_INT, 0, comm);
  expect_raised(code, is_root ? MPI_ERR_NO_MEM : MPI_ERR_OTHER, "MPI_Bcast in Sennit");
  MPI_Type_free(&repeated);
}

TEST_F(Errors, ARequestsFailureIsRaisedOnItsCommunicatorWhenItCompletes) {
  if (size_of() < 2) GTEST_SKIP() << "needs two ranks";
  int data[2] = {};
  MPI_Request requests[2];
  MPI_Iallreduce(MPI_IN_PLACE, data, rank_in() == 0 ? 1 : 2, MPI_INT, MPI_SUM, comm, &requests[0]);
  expect_raised(MPI_Wait(&requests[0], MPI_STATUS_IGNORE), MPI_ERR_OTHER, "MPI_Iallreduce in Sennit");

  MPI_Status statuses[2];
  MPI_Ibarrier(MPI_COMM_WORLD, &requests[0]);
  MPI_Iallreduce(MPI_IN_PLACE, data, 1, MPI_INT, MPI_SUM, comm, &requests[1]);
  EXPECT_EQ(MPI_Waitall(2, requests, statuses), MPI_ERR_IN_STATUS);
  EXPECT_EQ(statuses[0].MPI_ERROR, MPI_SUCCESS);
  expect_raised(statuses[1].MPI_ERROR, MPI_ERR_OTHER, "MPI_Iallreduce in Sennit");
}

TEST_F(Errors, ARootThatExpectsMoreThanItSendsReleasesItsPeers) {
  int in[16] = {}, out[2] = {};
  const bool is_root = rank_in() == 0;
  const int code = MPI_Scatter(in, 1, MPI_INT, out, is_root ? 2 : 1, MPI_INT, 0, comm);
  expect_raised(code, is_root ? MPI_ERR_TRUNCATE : MPI_ERR_OTHER, "MPI_Scatter in Sennit");
}

TEST_F(Errors, FreeingShowsACallThatAPeerNeverMade) {
  if (size_of() != 2) GTEST_SKIP() << "needs exactly two ranks";
  MPI_Comm other;
  MPI_Comm_dup(comm, &other);
  int value = 0;
  MPI_Barrier(other);
  if (rank_in() == 0) MPI_Bcast(&value, 1, MPI_INT, 0, other);
  MPI_Barrier(comm);
  EXPECT_TRUE(rank_in() != 0 || MPI_Comm_free(&other) == MPI_SUCCESS);
  MPI_Barrier(comm);
  if (rank_in() == 0) return;
  EXPECT_EQ(class_of(MPI_Comm_free(&other)), MPI_ERR_OTHER);
  EXPECT_EQ(raised.size(), 1U);
  EXPECT_EQ(other, MPI_COMM_NULL);
}

TEST(Fatal, DifferentCountsEndTheJob) {
  int data[2] = {};
  MPI_Allreduce(MPI_IN_PLACE, data, rank_in() == 0 ? 1 : 2, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  std::fputs("survived\n", stderr);
}

}  // namespace
}  // namespace sennit::test
