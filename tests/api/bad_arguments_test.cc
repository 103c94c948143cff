// A refused call names the cause, writes nothing, and leaves its communicator usable.
#include <cstdlib>

#include "support/ints.h"
#include "support/launch.h"

namespace sennit::test {
namespace {

constexpr sennit_datatype kInt = SENNIT_INT32;
constexpr sennit_op kSum = SENNIT_SUM;
constexpr size_t kTwos[] = {2, 2, 2};

// Only rank 1 of 3 makes the bad calls, so that one which took a turn would put the ranks out of step. It makes them
// blocking, on a host stream, and in a group.
void refuse(void (*bad_calls)(sennit_comm comm, sennit_stream stream, int32_t* in, int32_t* out)) {
  run_ranks(3, [&](Rank& rank) {
    const Comm comm = rank.join();
    const HostStream stream;
    Ints input = ints(64, 1), output = ints(64, 2);
    if (rank.index == 1) {
      bad_calls(comm, SENNIT_BLOCKING, input.data(), output.data());
      bad_calls(comm, stream, input.data(), output.data());
      EXPECT_OK(sennit_group_start());
      bad_calls(comm, SENNIT_BLOCKING, input.data(), output.data());
      EXPECT_OK(sennit_group_end());
    }
    EXPECT_OK(sennit_host_stream_synchronize(stream));
    EXPECT_TRUE(works(comm));
    EXPECT_TRUE(all_are(input, 1));
    EXPECT_TRUE(all_are(output, 2));
  });
}

#define EXPECT_INVALID(call, ...) EXPECT_ERROR(call, INVALID_ARGUMENT, __VA_ARGS__)

TEST(BadArgument, ANullBufferIsRefused) {
  refuse([](sennit_comm comm, sennit_stream stream, int32_t* in, int32_t* out) {
    EXPECT_INVALID(sennit_all_reduce(nullptr, out, 4, kInt, kSum, comm, stream), "input", "NULL");
    EXPECT_INVALID(sennit_all_reduce(in, nullptr, 4, kInt, kSum, comm, stream), "output", "NULL");
    EXPECT_INVALID(sennit_reduce(in, nullptr, 4, kInt, kSum, 1, comm, stream), "output", "NULL");
    EXPECT_INVALID(sennit_broadcast(nullptr, out, 4, kInt, 1, comm, stream), "input", "NULL");
    EXPECT_INVALID(sennit_scatter(in, nullptr, 4, kInt, 0, comm, stream), "output", "NULL");
    EXPECT_INVALID(sennit_all_gather_v(in, nullptr, kTwos, nullptr, kInt, comm, stream), "output", "NULL");
    EXPECT_INVALID(sennit_all_gather_v(in, out, nullptr, nullptr, kInt, comm, stream), "counts", "NULL");
    EXPECT_INVALID(sennit_all_to_all_v(in, kTwos, nullptr, out, nullptr, nullptr, kInt, comm, stream), "counts");
    EXPECT_INVALID(sennit_scatter_v(in, nullptr, nullptr, out, 2, kInt, 1, comm, stream), "counts", "NULL");
    EXPECT_INVALID(sennit_send(nullptr, 4, kInt, 0, comm, stream), "NULL");
    EXPECT_INVALID(sennit_recv(nullptr, 4, kInt, 0, comm, stream), "NULL");
  });
}

TEST(BadArgument, OverlapOtherThanInPlaceIsRefused) {
  refuse([](sennit_comm comm, sennit_stream stream, int32_t* in, int32_t* out) {
    EXPECT_INVALID(sennit_all_reduce(in, in + 3, 4, kInt, kSum, comm, stream), "overlap");
    EXPECT_INVALID(sennit_all_reduce(in + 3, in, 4, kInt, kSum, comm, stream), "overlap");
    EXPECT_INVALID(sennit_broadcast(in, in + 1, 4, kInt, 1, comm, stream), "overlap");
    EXPECT_INVALID(sennit_all_gather(out + 8, out, 4, kInt, comm, stream), "overlap");
    EXPECT_INVALID(sennit_reduce_scatter(in, in + 5, 4, kInt, kSum, comm, stream), "overlap");
    EXPECT_INVALID(sennit_all_to_all(in, in + 4, 4, kInt, comm, stream), "overlap");
    EXPECT_INVALID(sennit_gather(out + 11, out, 4, kInt, 1, comm, stream), "overlap");
    const size_t colliding[] = {4, 0, 5}, reversed[] = {4, 2, 0};
    EXPECT_INVALID(sennit_all_gather_v(in, out, kTwos, colliding, kInt, comm, stream), "overlap");
    EXPECT_INVALID(sennit_gather_v(in, 2, out, kTwos, colliding, kInt, 1, comm, stream), "overlap");
    EXPECT_INVALID(sennit_all_to_all_v(in, kTwos, nullptr, in, kTwos, reversed, kInt, comm, stream), "overlap");
  });
}

TEST(BadArgument, AMisalignedBufferIsRefused) {
  refuse([](sennit_comm comm, sennit_stream stream, int32_t* in, int32_t* out) {
    EXPECT_INVALID(sennit_all_reduce(reinterpret_cast<char*>(in) + 2, out, 4, kInt, kSum, comm, stream), "align");
    EXPECT_INVALID(sennit_reduce_scatter(in, out + 1, 4, SENNIT_FLOAT64, kSum, comm, stream), "align");
  });
}

TEST(BadArgument, ARootOrPeerOutsideTheCommunicatorIsRefused) {
  refuse([](sennit_comm comm, sennit_stream stream, int32_t* in, int32_t* out) {
    for (const int rank : {-1, 3}) {
      const std::string number = std::to_string(rank);
      EXPECT_INVALID(sennit_broadcast(in, out, 4, kInt, rank, comm, stream), "root", number);
      EXPECT_INVALID(sennit_broadcast(in, out, 0, kInt, rank, comm, stream), "root", number);
      EXPECT_INVALID(sennit_reduce(in, out, 4, kInt, kSum, rank, comm, stream), "root", number);
      EXPECT_INVALID(sennit_gather(in, out, 4, kInt, rank, comm, stream), "root", number);
      EXPECT_INVALID(sennit_scatter(in, out, 4, kInt, rank, comm, stream), "root", number);
      EXPECT_INVALID(sennit_gather_v(in, 2, out, kTwos, nullptr, kInt, rank, comm, stream), "root", number);
      EXPECT_INVALID(sennit_scatter_v(in, kTwos, nullptr, out, 2, kInt, rank, comm, stream), "root", number);
      EXPECT_INVALID(sennit_send(in, 4, kInt, rank, comm, stream), "peer", number);
      EXPECT_INVALID(sennit_recv(out, 4, kInt, rank, comm, stream), "peer", number);
    }
  });
}

TEST(BadArgument, AnUnknownOrUnsuitableTypeOrOperationIsRefused) {
  refuse([](sennit_comm comm, sennit_stream stream, int32_t* in, int32_t* out) {
    for (const int code : {-1, 14, 256 + SENNIT_INT32}) {
      EXPECT_INVALID(sennit_all_reduce(in, out, 4, code, kSum, comm, stream), "type");
      EXPECT_INVALID(sennit_all_gather_v(in, out, kTwos, nullptr, code, comm, stream), "type");
      EXPECT_INVALID(sennit_send(in, 4, code, 0, comm, stream), "type");
      EXPECT_INVALID(sennit_all_reduce(in, out, 4, kInt, code, comm, stream), "op");
    }
    EXPECT_INVALID(sennit_all_reduce(in, out, 4, SENNIT_FLOAT32, SENNIT_BXOR, comm, stream), "float32", "integer");
    sennit_op op = kSum;
    EXPECT_INVALID(sennit_op_create_premul_sum(&op, nullptr, kInt, SENNIT_SCALAR_HOST, comm), "scalar");
    EXPECT_INVALID(sennit_op_create_premul_sum(&op, in, 14, SENNIT_SCALAR_HOST, comm), "type");
    EXPECT_INVALID(sennit_op_create_premul_sum(&op, in, kInt, 2, comm), "residence");
    EXPECT_INVALID(sennit_op_destroy(kSum, comm), "op");
    ASSERT_OK(sennit_op_create_premul_sum(&op, in, kInt, SENNIT_SCALAR_HOST, comm));
    EXPECT_INVALID(sennit_all_reduce(in, out, 4, SENNIT_FLOAT32, op, comm, stream), "int32", "float32");
    EXPECT_OK(sennit_op_destroy(op, comm));
    EXPECT_INVALID(sennit_all_reduce(in, out, 4, kInt, op, comm, stream), "op");
    EXPECT_INVALID(sennit_op_destroy(op, comm), "op");
  });
}

TEST(BadArgument, ACountOrDisplacementThatOverflowsIsRefused) {
  refuse([](sennit_comm comm, sennit_stream stream, int32_t* in, int32_t* out) {
    // Times four, the second wraps to a harmless 4 bytes, and the third runs past the end of the address space.
    for (const size_t huge : {SIZE_MAX, SIZE_MAX / 4 + 2, SIZE_MAX / 4}) {
      const size_t counts[] = {huge, 2, 2}, displacements[] = {0, 2, huge};
      EXPECT_INVALID(sennit_all_reduce(in, in, huge, kInt, kSum, comm, stream), "overflow");
      EXPECT_INVALID(sennit_recv(out, huge, kInt, 0, comm, stream), "overflow");
      EXPECT_INVALID(sennit_all_gather_v(in, out, counts, nullptr, kInt, comm, stream), "overflow");
      EXPECT_INVALID(sennit_all_gather_v(in, out, kTwos, displacements, kInt, comm, stream), "overflow");
      EXPECT_INVALID(sennit_reduce_scatter_v(in, kTwos, displacements, out, kInt, kSum, comm, stream), "overflow");
    }
    EXPECT_INVALID(sennit_all_to_all(in, in, SIZE_MAX / 3 + 1, SENNIT_INT8, comm, stream), "overflow");
  });
}

TEST(BadArgument, ARankThatDisagreesWithItselfAboutItsOwnBlockIsRefused) {
  refuse([](sennit_comm comm, sennit_stream stream, int32_t* in, int32_t* out) {
    const size_t longer[] = {2, 3, 2};
    EXPECT_INVALID(sennit_gather_v(in, 3, out, kTwos, nullptr, kInt, 1, comm, stream), "count");
    EXPECT_INVALID(sennit_scatter_v(in, longer, nullptr, out, 2, kInt, 1, comm, stream), "count");
    EXPECT_INVALID(sennit_all_to_all_v(in, longer, nullptr, out, kTwos, nullptr, kInt, comm, stream), "count");
  });
}

TEST(BadArgument, ABadStreamIsRefused) {
  refuse([](sennit_comm comm, sennit_stream, int32_t*, int32_t*) {
    EXPECT_INVALID(sennit_barrier(comm, sennit_make_stream(3, nullptr)), "stream");
    EXPECT_INVALID(sennit_barrier(comm, sennit_on_host_stream(nullptr)), "stream", "NULL");
  });
}

// Whether it is the module, the driver or the GPU that this machine lacks.
TEST(BadArgument, ACudaStreamIsUnsupportedWithoutAGpu) {
  setenv("CUDA_VISIBLE_DEVICES", "-1", 1);
  refuse([](sennit_comm comm, sennit_stream, int32_t* in, int32_t* out) {
    const sennit_stream stream = sennit_cuda_stream(nullptr);
    EXPECT_ERROR(sennit_all_reduce(in, out, 4, kInt, kSum, comm, stream), UNSUPPORTED, "CUDA", "SENNIT_BLOCKING");
    EXPECT_ERROR(sennit_recv(out, 4, kInt, 0, comm, stream), UNSUPPORTED, "CUDA", "SENNIT_BLOCKING");
  });
}

TEST(BadArgument, ANullHandleOrResultIsRefused) {
  refuse([](sennit_comm comm, sennit_stream stream, int32_t* in, int32_t* out) {
    sennit_comm child = nullptr;
    sennit_comm_info info = {};
    EXPECT_INVALID(sennit_all_reduce(in, out, 4, kInt, kSum, nullptr, stream), "comm", "NULL");
    EXPECT_INVALID(sennit_all_gather_v(in, out, kTwos, nullptr, kInt, nullptr, stream), "comm", "NULL");
    EXPECT_INVALID(sennit_send(in, 4, kInt, 0, nullptr, stream), "comm", "NULL");
    EXPECT_INVALID(sennit_comm_split(nullptr, 0, 0, &child, nullptr), "comm", "NULL");
    EXPECT_INVALID(sennit_comm_status(nullptr), "comm", "NULL");
    EXPECT_INVALID(sennit_comm_interrupt(nullptr), "comm", "NULL");
    EXPECT_INVALID(sennit_comm_size(nullptr, out), "comm", "NULL");
    EXPECT_INVALID(sennit_comm_rank(comm, nullptr), "NULL");
    EXPECT_INVALID(sennit_comm_get_info(comm, nullptr), "NULL");
    EXPECT_INVALID(sennit_comm_get_info(comm, &info), "struct_size");
    EXPECT_INVALID(sennit_comm_split(comm, 0, 0, nullptr, nullptr), "NULL");
    EXPECT_INVALID(sennit_comm_split(comm, -2, 0, &child, nullptr), "color");
    EXPECT_INVALID(sennit_host_stream_create(nullptr), "NULL");
    EXPECT_INVALID(sennit_host_stream_synchronize(nullptr), "NULL");
    EXPECT_INVALID(sennit_host_stream_add_callback(HostStream(), nullptr, nullptr), "callback", "NULL");
  });
}

}  // namespace
}  // namespace sennit::test
