// Collectives, groups, operations and registration.
#include "nccl/rig.h"

namespace sennit::nccl {
namespace {

TEST(NcclCalls, EachCollectiveGivesWhatItsDefinitionSays) {
  run(3, [](Rank& rank) {
    Communicator* comm = join(rank);
    const int r = rank.index;
    const Buffer in({10 * r + 1, 10 * r + 2, 10 * r + 3}), out({0, 0, 0});
    const CallConfig config;
    const auto expect = [&](const Ints& expected, auto plain, auto configured, auto... arguments) {
      for (const bool has_config : {false, true}) {
        out.write({0, 0, 0});
        ASSERT_NCCL(has_config ? configured(in, out, arguments..., comm, nullptr, &config)
                               : plain(in, out, arguments..., comm, nullptr));
        EXPECT_EQ(out.read(), expected);
      }
    };
    const Ints none{0, 0, 0};
    expect({33, 36, 39}, ncclAllReduce, ncclAllReduceConfig, 3, kInt, kSum);
    expect({231, 528, 897}, ncclAllReduce, ncclAllReduceConfig, 3, kInt, Op{1});
    expect({11, 12, 13}, ncclAllReduce, ncclAllReduceConfig, 3, kInt, Op{4});
    expect(r == 1 ? Ints{21, 22, 23} : none, ncclReduce, ncclReduceConfig, 3, kInt, Op{2}, 1);
    expect({r + 1, 0, 0}, ncclReduceScatter, ncclReduceScatterConfig, 1, kInt, Op{3});
    expect({21, 22, 23}, ncclBroadcast, ncclBroadcastConfig, 3, kInt, 2);
    expect({1, 11, 21}, ncclAllGather, ncclAllGatherConfig, 1, kInt);
    expect({r + 1, r + 11, r + 21}, ncclAlltoAll, ncclAlltoAllConfig, 1, kInt);
    expect(r == 2 ? Ints{1, 11, 21} : none, ncclGather, ncclGatherConfig, 1, kInt, 2);
    expect({11 + r, 0, 0}, ncclScatter, ncclScatterConfig, 1, kInt, 1);
    expect(none, ncclAllReduce, ncclAllReduceConfig, 0, kInt, kSum);
    ASSERT_NCCL(ncclBcast(in, 3, kInt, 1, comm, nullptr));
    EXPECT_EQ(in.read(), (Ints{11, 12, 13}));
    ASSERT_NCCL(ncclCommDestroy(comm));
  });
}

TEST(NcclCalls, GroupedSendsAndReceivesMakeAnAllToAllThatAGraphReplays) {
  run(2, [](Rank& rank) {
    Communicator* comm = join(rank);
    const Buffer in({0, 0}), out({0, 0});
    cudaStream_t stream = nullptr;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    ASSERT_NCCL(ncclGroupStart());
    for (int peer = 0; peer < 2; ++peer) {
      ASSERT_NCCL(ncclGroupStart());
      ASSERT_NCCL(ncclSend(static_cast<int*>(static_cast<void*>(in)) + peer, 1, kInt, peer, comm, stream));
      ASSERT_NCCL(ncclRecv(static_cast<int*>(static_cast<void*>(out)) + peer, 1, kInt, peer, comm, stream));
      ASSERT_NCCL(ncclGroupEnd());
    }
    ASSERT_NCCL(ncclGroupEnd());
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t replay = nullptr;
    ASSERT_EQ(cudaStreamEndCapture(stream, &graph), cudaSuccess);
    cudaGraphInstantiate(&replay, graph, 0);
    for (const int base : {100, 200}) {
      in.write({base + 10 * rank.index, base + 10 * rank.index + 1});
      cudaGraphLaunch(replay, stream);
      EXPECT_EQ(out.read(), (Ints{base + rank.index, base + 10 + rank.index}));
    }
    ASSERT_NCCL(ncclCommDestroy(comm));
  });
}

TEST(NcclCalls, APremultipliedSumMayBeDestroyedBeforeItsGroupEnds) {
  run(2, [](Rank& rank) {
    Communicator* comm = join(rank);
    int factor = rank.index == 0 ? 2 : 5;
    const Buffer on_device({factor});
    for (const Residence residence : {kScalarOnHost, kScalarOnDevice}) {
      const Buffer data({rank.index == 0 ? 1 : 100});
      Op op{};
      ASSERT_NCCL(ncclGroupStart());
      ASSERT_NCCL(ncclRedOpCreatePreMulSum(&op, residence == kScalarOnHost ? &factor : static_cast<void*>(on_device),
                                           kInt, residence, comm));
      ASSERT_NCCL(ncclAllReduce(data, data, 1, kInt, op, comm, nullptr));
      ASSERT_NCCL(ncclRedOpDestroy(op, comm));
      ASSERT_NCCL(ncclGroupEnd());
      EXPECT_EQ(data.read(), Ints{502});
      EXPECT_EQ(ncclAllReduce(data, data, 1, kInt, op, comm, nullptr), kInvalidArgument);
    }
    ASSERT_NCCL(ncclCommDestroy(comm));
  });
}

TEST(NcclCalls, ASimulatedOrRefusedGroupLaunchesNothing) {
  run(1, [](Rank& rank) {
    Communicator* comm = join(rank);
    const Buffer in({7}), out({0});
    SimInfo info{.microseconds = 5};
    ncclGroupStart();
    ASSERT_NCCL(ncclAllReduce(in, out, 1, kInt, kSum, comm, nullptr));
    ASSERT_NCCL(ncclGroupSimulateEnd(&info));
    EXPECT_EQ(info.microseconds, -1);
    ncclGroupStart();
    ASSERT_NCCL(ncclAllReduce(in, out, 1, kInt, kSum, comm, nullptr));
    EXPECT_REFUSED(ncclSend(in, 1, kInt, 3, comm, nullptr), kInvalidArgument, "from 0 to 0");
    EXPECT_EQ(ncclGroupEnd(), kInvalidArgument);
    ncclGroupStart();
    ASSERT_NCCL(ncclAllReduce(in, out, 1, kInt, kSum, comm, nullptr));
    ASSERT_NCCL(ncclAllReduce(nullptr, out, 1, kInt, kSum, comm, nullptr));
    EXPECT_REFUSED(ncclGroupEnd(), kInvalidArgument, "input");
    EXPECT_EQ(out.read(), Ints{0});
    EXPECT_REFUSED(ncclGroupEnd(), kInvalidUsage, "no group is open");
    EXPECT_EQ(sum_over(comm, 4), 4);
    ASSERT_NCCL(ncclCommDestroy(comm));
  });
}

TEST(NcclCalls, BadArgumentsAreExplainedAndLeaveTheCommunicatorUsable) {
  run(1, [](Rank& rank) {
    Communicator *comm = join(rank), *other = comm;
    const Buffer data({1});
    EXPECT_REFUSED(ncclAllReduce(data, data, 1, DataType{12}, kSum, comm, nullptr), kInvalidArgument, "type 12");
    EXPECT_REFUSED(ncclAllReduce(data, data, 1, kInt, Op{5}, comm, nullptr), kInvalidArgument, "operation 5");
    EXPECT_REFUSED(ncclAllReduce(nullptr, data, 1, kInt, kSum, comm, nullptr), kInvalidArgument, "input");
    EXPECT_REFUSED(ncclAllReduce(data, data, 1, kInt, kSum, nullptr, nullptr), kInvalidArgument,
                   "communicator is null");
    const CallConfig insistent{.algorithms = "nvls"};
    EXPECT_REFUSED(ncclAllReduceConfig(data, data, 1, kInt, kSum, comm, nullptr, &insistent), kInvalidUsage,
                   "algSelection");
    EXPECT_REFUSED(ncclRedOpDestroy(kSum, comm), kInvalidArgument, "was not created");
    EXPECT_REFUSED(ncclCommCount(comm, nullptr), kInvalidArgument, "`count` is null");
    EXPECT_REFUSED(ncclMemFree(&other), kInvalidArgument, "not GPU memory");
    EXPECT_REFUSED(ncclCommInitRank(&other, 2, shared_id(rank), 2), kInvalidArgument, "rank 2 of 2");
    EXPECT_REFUSED(ncclCommInitRank(&other, 1, UniqueId{}, 0), kInvalidArgument, "unique id");
    EXPECT_EQ(other, nullptr);
    Config blank{.preamble = {}};
    EXPECT_REFUSED(ncclCommInitRankConfig(&other, 1, shared_id(rank), 0, &blank), kInvalidArgument, "INITIALIZER");
    const int devices[] = {0, 9};
    Communicator* pair[2];
    EXPECT_REFUSED(ncclCommInitAll(pair, 2, devices), kInvalidArgument, "no CUDA device 9");
    EXPECT_THAT(pair, testing::Each(nullptr));
    EXPECT_EQ(sum_over(comm, 4), 4);
    ASSERT_NCCL(ncclCommDestroy(comm));
    EXPECT_REFUSED(ncclCommDestroy(comm), kInvalidArgument, "has been freed");
  });
}

TEST(NcclCalls, RegisteredBuffersAndWindowsCarryCalls) {
  run(2, [](Rank& rank) {
    Communicator* comm = join(rank, {.blocking = 0});
    const Buffer data(Ints(20000, rank.index + 1));
    void *handle = nullptr, *start = nullptr;
    Window* window = nullptr;
    ASSERT_NCCL(ncclCommRegister(comm, data, data.bytes(), &handle));
    ASSERT_NCCL(ncclCommWindowRegister(comm, data, data.bytes(), &window, 1));
    ASSERT_NCCL(ncclWinGetUserPtr(comm, window, &start));
    EXPECT_EQ(start, static_cast<void*>(data));
    ASSERT_NCCL(ncclAllReduce(data, data, 20000, kInt, kSum, comm, nullptr));
    EXPECT_EQ(data.read(), Ints(20000, 3));
    ASSERT_NCCL(ncclCommWindowDeregister(comm, window));
    ASSERT_NCCL(ncclCommDeregister(comm, handle));
    EXPECT_REFUSED(ncclCommDeregister(comm, handle), kInvalidArgument, "not registered");
    ASSERT_NCCL(ncclCommDeregister(comm, nullptr));
    uint64_t bytes = 0;
    ASSERT_NCCL(ncclCommMemStats(comm, kTotalBytes, &bytes));
    EXPECT_THAT(bytes, testing::AllOf(testing::Gt(0), testing::Le(2 << 20)));
    ASSERT_NCCL(ncclCommDestroy(comm));
    rank.barrier();
    ASSERT_NCCL(ncclMemFree(data));
    EXPECT_EQ(ncclMemFree(data), kInvalidArgument);
  });
}

}  // namespace
}  // namespace sennit::nccl
