// Making communicators.
#include <bit>

#include "declarations.h"
#include "environment.h"
#include "group.h"

// Lets a benchmark tell that it is not measuring NVIDIA's library.
extern "C" SENNIT_API const int sennit_stands_in_for_nccl = 1;

namespace sennit::nccl {
namespace {

int current_device() {
  int device = 0;
  const sennit_status status = sennit_cuda_current_device(&device);
  if (status != SENNIT_SUCCESS) fail(kCudaError, failure_of(status).text);
  return device;
}

sennit_unique_id id_for_sennit(const UniqueId& id) { return std::bit_cast<sennit_unique_id>(id); }

UniqueId new_id() {
  adopt_environment();
  sennit_unique_id id;
  check(sennit_get_unique_id(&id));
  return std::bit_cast<UniqueId>(id);
}

void add_init(Group& group, Communicator** handle, int size, const UniqueId& id, int rank, int device,
              const Options& options) {
  if (size < 1 || rank < 0 || rank >= size) {
    fail(kInvalidArgument, "rank ", rank, " of ", size, " is not valid. Give a rank from 0 to the size less one.");
  }
  announce_environment(rank);
  const auto comm = Communicator::create(device, options);
  group.add({nullptr, comm, handle, options.blocking, [=] {
               const sennit_config config = options.for_sennit();
               sennit_comm inner = nullptr;
               check(sennit_comm_init_rank(&inner, size, id_for_sennit(id), rank, &config));
               comm->form(inner);
             }});
  *handle = comm.get();
}

Result init_rank(const char* function, Communicator** handle, int size, const UniqueId* id, int rank,
                 const Config* config) {
  return Group::enclose(function, [&](Group& group) {
    require(handle, "comm") = nullptr;
    if (id == nullptr) fail(kInvalidArgument, "there is no unique id. Pass at least one.");
    const Options options = Options::read(config);
    add_init(group, handle, size, *id, rank, current_device(), options);
  });
}

// Makes a Sennit communicator from the parent's.
using Derivation = std::function<sennit_status(sennit_comm parent, sennit_comm* child, const sennit_config* config)>;

// The child's handle is stored at once, so that no thread writes to the caller's memory later.
void add_child(Group& group, const Communicator::Share& parent, Communicator** handle, const Config* config,
               bool is_member, const Derivation& derive) {
  const Options options = config != nullptr ? Options::read(config) : parent->options;
  const auto child = is_member ? Communicator::create(parent->device, options) : nullptr;
  group.add({parent, child, handle, parent->options.blocking, [=] {
               const sennit_config own_config = options.for_sennit();
               sennit_comm inner = nullptr;
               check(derive(parent->inner(), &inner, &own_config));
               if (child) child->form(inner);
             }});
  *handle = child.get();
}

}  // namespace

Result ncclGetVersion(int* version) {
  return guarded(__func__, [&] { require(version, "version") = kVersion; });
}

Result ncclGetUniqueId(UniqueId* id) {
  return guarded(__func__, [&] {
    require(id, "uniqueId");
    *id = new_id();
  });
}

Result ncclCommGetUniqueId(Communicator* comm, UniqueId* id) {
  return guarded(__func__, [&] {
    Communicator::find(comm);
    require(id, "uniqueId");
    *id = new_id();
  });
}

Result ncclCommInitRank(Communicator** comm, int size, UniqueId id, int rank) {
  return init_rank(__func__, comm, size, &id, rank, nullptr);
}

Result ncclCommInitRankConfig(Communicator** comm, int size, UniqueId id, int rank, Config* config) {
  return init_rank(__func__, comm, size, &id, rank, config);
}

// All ranks pass the same ids, and one is enough for Sennit's tree.
Result ncclCommInitRankScalable(Communicator** comm, int size, int rank, int id_count, UniqueId* ids, Config* config) {
  return init_rank(__func__, comm, size, id_count > 0 ? ids : nullptr, rank, config);
}

Result ncclCommInitAll(Communicator** comms, int size, const int* devices) {
  return Group::enclose(__func__, [&](Group& group) {
    require(comms, "comms");
    if (size < 1) fail(kInvalidArgument, "the device count is ", size, ". Give 1 or more.");
    std::fill_n(comms, size, nullptr);
    current_device();  // fails where there is no GPU
    const Options options = Options::read(nullptr);
    const UniqueId id = new_id();
    for (int rank = 0; rank < size; ++rank) {
      add_init(group, &comms[rank], size, id, rank, devices != nullptr ? devices[rank] : rank, options);
    }
  });
}

Result ncclCommSplit(Communicator* comm, int color, int key, Communicator** child, Config* config) {
  return Group::enclose(__func__, [&](Group& group) {
    const auto parent = Communicator::find(comm);
    require(child, "newcomm") = nullptr;
    // NCCL takes any other negative number as a color. Two that differ only in the top bit would meet here.
    const int own_color = color == kNoColor ? SENNIT_NO_COLOR : color & INT_MAX;
    add_child(group, parent, child, config, color != kNoColor, [=](sennit_comm from, sennit_comm* to, auto options) {
      return sennit_comm_split(from, own_color, key, to, options);
    });
  });
}

Result ncclCommShrink(Communicator* comm, int* excluded, int excluded_count, Communicator** child, Config* config,
                      int flags) {
  return Group::enclose(__func__, [&](Group& group) {
    const auto parent = Communicator::find(comm);
    require(child, "newcomm") = nullptr;
    if (excluded_count < 0) fail(kInvalidArgument, "excludeRanksCount is ", excluded_count, ". Give 0 or more.");
    if (excluded_count > 0) require(excluded, "excludeRanksList");
    const std::vector<int> ranks(excluded, excluded + excluded_count);
    parent->await_formed();
    for (const int rank : ranks) {
      if (rank >= 0 && rank < parent->size() && rank != parent->rank()) continue;
      fail(kInvalidArgument, "rank ", parent->rank(), " cannot exclude ", rank,
           ". List other ranks, which do not call.");
    }
    add_child(group, parent, child, config, true, [=](sennit_comm from, sennit_comm* to, auto options) {
      if ((flags & kShrinkAbort) != 0) check(sennit_comm_interrupt(from));
      const sennit_status status = sennit_comm_shrink(from, ranks.data(), excluded_count, to, options);
      // Programs poll the parent for the outcome, and must not find there the failure that they have dealt with.
      if (status == SENNIT_SUCCESS && sennit_comm_status(from) != SENNIT_SUCCESS) parent->failure_is_handled = true;
      return status;
    });
  });
}

Result ncclCommGrow(Communicator* comm, int size, const UniqueId* id, int rank, Communicator** child, Config* config) {
  if (comm == nullptr) return init_rank(__func__, child, size, id, rank, config);
  return Group::enclose(__func__, [&](Group& group) {
    const auto parent = Communicator::find(comm);
    require(child, "newcomm") = nullptr;
    if (rank != -1) fail(kInvalidArgument, "the rank is ", rank, ". A member keeps its own, and passes -1.");
    const auto own_id = id != nullptr ? std::optional(id_for_sennit(*id)) : std::nullopt;
    add_child(group, parent, child, config, true, [=](sennit_comm from, sennit_comm* to, auto options) {
      return sennit_comm_grow(from, size, own_id ? &*own_id : nullptr, to, options);
    });
  });
}

void ncclResetDebugInit() { guarded(__func__, adopt_log_variables); }
void ncclResetDebugInitInternal() { guarded(__func__, adopt_log_variables); }

}  // namespace sennit::nccl
