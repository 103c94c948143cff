// Asking about communicators, their operations, and ending them.
#include "declarations.h"
#include "group.h"

namespace sennit::nccl {
namespace {

// It waits for the rank's kernels.
sennit_comm_info info_of(sennit_comm comm) {
  sennit_comm_info info{};
  info.struct_size = sizeof info;
  check(sennit_comm_get_info(comm, &info));
  return info;
}

// A job that is changing a formed communicator does not hold these answers up.
Communicator::Share formed(Communicator* handle) {
  auto comm = Communicator::find(handle);
  if (!comm->is_formed()) comm->await_formed();
  return comm;
}

}  // namespace

Result ncclCommFinalize(Communicator* comm) {
  return Group::enclose(__func__, [&](Group& group) {
    if (comm == nullptr) return;
    const auto subject = formed(comm);
    auto open = Communicator::Phase::kOpen;
    if (!subject->phase.compare_exchange_strong(open, Communicator::Phase::kFinalized)) {
      fail(kInvalidArgument, "the communicator has been finalized or revoked already. Destroy it.");
    }
    group.add({subject, nullptr, nullptr, subject->options.blocking, [=] { info_of(subject->inner()); }});
  });
}

Result ncclCommRevoke(Communicator* comm, int flags) {
  return Group::enclose(__func__, [&](Group& group) {
    if (comm == nullptr) return;
    if (flags != 0) fail(kInvalidArgument, "the flags are ", flags, ". Pass NCCL_REVOKE_DEFAULT.");
    const auto subject = Communicator::find(comm);
    if (subject->phase.exchange(Communicator::Phase::kRevoked) == Communicator::Phase::kRevoked) return;
    subject->interrupt_jobs();
    check(sennit_comm_interrupt(subject->inner()));
    group.add({subject, nullptr, nullptr, subject->options.blocking, [=] {
                 // A call on another thread may be on its way out.
                 sennit_comm inner = subject->inner();
                 for (sennit_status status; (status = sennit_comm_query(inner)) != SENNIT_SUCCESS; usleep(1000)) {
                   if (status != SENNIT_IN_PROGRESS && status != SENNIT_ERROR_INVALID_USAGE) check(status);
                   if (subject->is_aborting) return;
                 }
               }});
  });
}

Result ncclCommDestroy(Communicator* comm) {
  return guarded(__func__, [&] {
    if (comm != nullptr) Group::of_this_thread().afterwards([taken = Communicator::take(comm)] { taken->destroy(); });
  });
}

Result ncclCommAbort(Communicator* comm) {
  return guarded(__func__, [&] {
    if (comm != nullptr) Communicator::take(comm)->abort();
  });
}

Result ncclCommGetAsyncError(Communicator* comm, Result* state) {
  const char* function = __func__;
  return guarded(function, [&] {
    const auto subject = Communicator::find(comm);
    require(state, "asyncError");
    *state = guarded(function, [&] { return subject->state(); });
  });
}

Result ncclCommCount(Communicator* comm, int* size) {
  return guarded(__func__, [&] { require(size, "count") = formed(comm)->size(); });
}

Result ncclCommUserRank(Communicator* comm, int* rank) {
  return guarded(__func__, [&] { require(rank, "rank") = formed(comm)->rank(); });
}

Result ncclCommCuDevice(Communicator* comm, int* device) {
  return guarded(__func__, [&] { require(device, "device") = Communicator::find(comm)->device; });
}

Result ncclCommMemStats(Communicator* comm, MemoryStat stat, uint64_t* value) {
  return guarded(__func__, [&] {
    require(value, "value");
    if (stat < kSuspendableBytes || stat > kTotalBytes) {
      fail(kInvalidArgument, "the statistic ", stat, " is not valid. Pass one of the ncclCommMemStat_t constants.");
    }
    sennit_comm inner = Communicator::find(comm)->await_formed();
    *value = stat == kPersistentBytes || stat == kTotalBytes ? info_of(inner).device_memory_bytes : 0;
  });
}

Result ncclRedOpCreatePreMulSum(Op* op, void* scalar, DataType type, Residence residence, Communicator* comm) {
  return guarded(__func__, [&] {
    require(op, "op");
    check_type(type);
    if (residence != kScalarOnDevice && residence != kScalarOnHost) {
      fail(kInvalidArgument, "the residence ", residence,
           " is not valid. Pass ncclScalarDevice or ncclScalarHostImmediate.");
    }
    sennit_op created = 0;
    check(sennit_op_create_premul_sum(&created, scalar, type,
                                      residence == kScalarOnDevice ? SENNIT_SCALAR_DEVICE : SENNIT_SCALAR_HOST,
                                      Communicator::find(comm)->await_formed()));
    *op = static_cast<Op>(created);
  });
}

Result ncclRedOpDestroy(Op op, Communicator* comm) {
  return guarded(__func__, [&] {
    if (op < kOpCount) fail(kInvalidArgument, "the operation ", op, " was not created. Destroy only those that were.");
    Group::of_this_thread().afterwards(
        [op, owner = Communicator::find(comm)] { check(sennit_op_destroy(op, owner->await_formed())); });
  });
}

}  // namespace sennit::nccl
