// Collectives, sends and receives, and groups.
#include "config.h"
#include "declarations.h"
#include "group.h"

namespace sennit::nccl {
namespace {

using enum Call::Kind;

Result submit(const char* function, Communicator* comm, const Call& call, const CallConfig* config = nullptr) {
  return Group::enclose(function, [&](Group& group) {
    if (config != nullptr) check_call_config(read_struct(config));
    group.add(Communicator::find(comm), call);
  });
}

}  // namespace

Result ncclAllReduce(const void* input, void* output, size_t count, DataType type, Op op, Communicator* comm,
                     Stream stream) {
  return submit(__func__, comm, {kAllReduce, input, output, count, type, op, 0, stream});
}

Result ncclAllReduceConfig(const void* input, void* output, size_t count, DataType type, Op op, Communicator* comm,
                           Stream stream, const CallConfig* config) {
  return submit(__func__, comm, {kAllReduce, input, output, count, type, op, 0, stream}, config);
}

Result ncclReduce(const void* input, void* output, size_t count, DataType type, Op op, int root, Communicator* comm,
                  Stream stream) {
  return submit(__func__, comm, {kReduce, input, output, count, type, op, root, stream});
}

Result ncclReduceConfig(const void* input, void* output, size_t count, DataType type, Op op, int root,
                        Communicator* comm, Stream stream, const CallConfig* config) {
  return submit(__func__, comm, {kReduce, input, output, count, type, op, root, stream}, config);
}

Result ncclReduceScatter(const void* input, void* output, size_t count, DataType type, Op op, Communicator* comm,
                         Stream stream) {
  return submit(__func__, comm, {kReduceScatter, input, output, count, type, op, 0, stream});
}

Result ncclReduceScatterConfig(const void* input, void* output, size_t count, DataType type, Op op, Communicator* comm,
                               Stream stream, const CallConfig* config) {
  return submit(__func__, comm, {kReduceScatter, input, output, count, type, op, 0, stream}, config);
}

Result ncclBroadcast(const void* input, void* output, size_t count, DataType type, int root, Communicator* comm,
                     Stream stream) {
  return submit(__func__, comm, {kBroadcast, input, output, count, type, Op{}, root, stream});
}

Result ncclBroadcastConfig(const void* input, void* output, size_t count, DataType type, int root, Communicator* comm,
                           Stream stream, const CallConfig* config) {
  return submit(__func__, comm, {kBroadcast, input, output, count, type, Op{}, root, stream}, config);
}

Result ncclAllGather(const void* input, void* output, size_t count, DataType type, Communicator* comm, Stream stream) {
  return submit(__func__, comm, {kAllGather, input, output, count, type, Op{}, 0, stream});
}

Result ncclAllGatherConfig(const void* input, void* output, size_t count, DataType type, Communicator* comm,
                           Stream stream, const CallConfig* config) {
  return submit(__func__, comm, {kAllGather, input, output, count, type, Op{}, 0, stream}, config);
}

Result ncclAlltoAll(const void* input, void* output, size_t count, DataType type, Communicator* comm, Stream stream) {
  return submit(__func__, comm, {kAllToAll, input, output, count, type, Op{}, 0, stream});
}

Result ncclAlltoAllConfig(const void* input, void* output, size_t count, DataType type, Communicator* comm,
                          Stream stream, const CallConfig* config) {
  return submit(__func__, comm, {kAllToAll, input, output, count, type, Op{}, 0, stream}, config);
}

Result ncclGather(const void* input, void* output, size_t count, DataType type, int root, Communicator* comm,
                  Stream stream) {
  return submit(__func__, comm, {kGather, input, output, count, type, Op{}, root, stream});
}

Result ncclGatherConfig(const void* input, void* output, size_t count, DataType type, int root, Communicator* comm,
                        Stream stream, const CallConfig* config) {
  return submit(__func__, comm, {kGather, input, output, count, type, Op{}, root, stream}, config);
}

Result ncclScatter(const void* input, void* output, size_t count, DataType type, int root, Communicator* comm,
                   Stream stream) {
  return submit(__func__, comm, {kScatter, input, output, count, type, Op{}, root, stream});
}

Result ncclScatterConfig(const void* input, void* output, size_t count, DataType type, int root, Communicator* comm,
                         Stream stream, const CallConfig* config) {
  return submit(__func__, comm, {kScatter, input, output, count, type, Op{}, root, stream}, config);
}

Result ncclBcast(void* buffer, size_t count, DataType type, int root, Communicator* comm, Stream stream) {
  return submit(__func__, comm, {kBroadcast, buffer, buffer, count, type, Op{}, root, stream});
}

Result ncclSend(const void* input, size_t count, DataType type, int peer, Communicator* comm, Stream stream) {
  return submit(__func__, comm, {kSend, input, nullptr, count, type, Op{}, peer, stream});
}

Result ncclRecv(void* output, size_t count, DataType type, int peer, Communicator* comm, Stream stream) {
  return submit(__func__, comm, {kRecv, nullptr, output, count, type, Op{}, peer, stream});
}

Result ncclGroupStart() {
  return guarded(__func__, [] { Group::of_this_thread().start(); });
}

Result ncclGroupEnd() {
  return guarded(__func__, [] { return Group::of_this_thread().end(); });
}

Result ncclGroupSimulateEnd(SimInfo* info) {
  return guarded(__func__, [&] {
    Group::of_this_thread().end_without_calls();
    if (info == nullptr) return;
    read_struct(info);
    if (info->preamble.size >= sizeof(SimInfo)) info->microseconds = SimInfo().microseconds;
  });
}

}  // namespace sennit::nccl
