// The C API: asking about communicators, and ending them.
#include <algorithm>
#include <cstring>

#include "base/log.h"
#include "runtime/arguments.h"
#include "runtime/boundary.h"
#include "runtime/cuda/attach.h"
#include "runtime/cuda/outcome.h"
#include "runtime/cuda/roster.h"
#include "runtime/diagnosis.h"
#include "runtime/forming.h"
#include "runtime/group.h"
#include "runtime/mismatch.h"
#include "runtime/net/network.h"
#include "runtime/recorder.h"

using namespace sennit;

namespace {

// Null if there is nothing, or nothing more, to free.
std::shared_ptr<Communicator> to_be_freed(sennit_comm comm) {
  if (is_null_or_inherited(comm)) return nullptr;
  Forming* forming = Forming::behind(comm);
  return forming != nullptr ? forming->release() : Communicator::from(comm);
}

bool is_forming(sennit_comm comm) {
  Forming* forming = Forming::behind(comm);
  return forming != nullptr && forming->is_in_progress();
}

// Throws what sennit_comm_status reports.
void check_health(Communicator& comm, bool minds_any_death = true) {
  gpu::collect_failures(comm);
  if (const auto mismatch = comm.board.failed() ? std::nullopt : find_mismatch_in_latest_call(comm)) {
    comm.board.publish_failure(*mismatch);
  }
  comm.throw_if_failed();
  if (const auto death = minds_any_death ? find_death(comm) : std::nullopt) throw Error(*death);
  if (const auto skipped = find_unmatched_leaver(comm))
    throw Error(SENNIT_ERROR_REMOTE, skipped->what(), skipped->culprits());
}

}  // namespace

sennit_status sennit_comm_attach_cuda(sennit_comm comm, int device) {
  return guarded(__func__, [&] {
    const auto shared = Communicator::from(comm);
    run_or_defer({shared.get(), [=] { gpu::attach_and_connect(*Entered(shared.get()), device); }});
  });
}

sennit_status sennit_comm_query(sennit_comm comm) {
  if (is_forming(comm)) return SENNIT_IN_PROGRESS;
  bool is_idle = false;
  const sennit_status status = guarded(__func__, [&] {
    const Entered entered(comm);
    is_idle = entered->turns.is_drained() && gpu::kernels_have_ended(*entered) &&
              (entered->network == nullptr || entered->board.failed() || entered->network->is_drained());
  });
  return status == SENNIT_SUCCESS && !is_idle ? SENNIT_IN_PROGRESS : status;
}

sennit_status sennit_comm_destroy(sennit_comm comm) {
  return guarded(__func__, [&] {
    const auto shared = to_be_freed(comm);
    if (shared == nullptr) return;
    if (const Group* group = Group::open_on_this_thread(); group != nullptr && group->involves(*shared)) {
      fail(SENNIT_ERROR_INVALID_USAGE, "the communicator has calls in an open group. Call sennit_group_end first.");
    }
    Entered(shared.get())->drain();
    gpu::finish_kernels(*shared);
    shared->close();
    // Only now: of two ranks that leave at once, at least one then sees the other.
    if (const auto unmatched = shared->board.failed() ? std::nullopt : find_unmatched_leaver(*shared)) {
      log(LogLevel::kError, "{}", unmatched->what());  // few programs look at this status
      save_record(*shared, *unmatched);
      throw Error(*unmatched);
    }
  });
}

sennit_status sennit_comm_interrupt(sennit_comm comm) {
  return guarded(__func__, [&] {
    if (Forming* forming = Forming::behind(comm); forming != nullptr && forming->cancel()) return;
    Communicator::from(comm)->interrupt("interrupted");
  });
}

sennit_status sennit_comm_abort(sennit_comm comm) {
  return guarded(__func__, [&] {
    Forming* const forming = Forming::behind(comm);
    const auto handle = forming != nullptr ? forming->shared_from_this() : nullptr;  // a destroy may be waiting for it
    if (handle != nullptr) handle->cancel();
    const auto shared = to_be_freed(comm);
    if (shared == nullptr) return;
    shared->interrupt("aborted");
    shared->is_aborted = true;
    shared->turns.await_quiet();
    if (shared->attachment() != nullptr) gpu::quiesce(*shared->segment());
    shared->close();
  });
}

sennit_status sennit_comm_rank(sennit_comm comm, int* rank) {
  return guarded(__func__, [&] { require(rank, "rank") = Communicator::from(comm)->rank; });
}

sennit_status sennit_comm_size(sennit_comm comm, int* size) {
  return guarded(__func__, [&] { require(size, "size") = Communicator::from(comm)->size; });
}

sennit_status sennit_comm_parent_rank(sennit_comm comm, int rank, int* parent_rank) {
  return guarded(__func__, [&] {
    const auto child = Communicator::from(comm);
    const bool was_there = checked_rank(*child, "rank", rank) < std::ssize(child->parent_ranks);
    require(parent_rank, "parent_rank") = was_there ? child->parent_ranks[rank] : -1;
  });
}

sennit_status sennit_comm_status(sennit_comm comm) {
  if (is_forming(comm)) return SENNIT_IN_PROGRESS;
  return guarded(__func__, [&] { check_health(*Communicator::from(comm)); });
}

sennit_status sennit_comm_call_status(sennit_comm comm) {
  if (is_forming(comm)) return SENNIT_IN_PROGRESS;
  return guarded(__func__, [&] { check_health(*Communicator::from(comm), false); });
}

sennit_status sennit_comm_get_culprits(sennit_comm comm, int* ranks, int capacity, int* count) {
  return guarded(__func__, [&] {
    require(count, "count") = 0;
    if (capacity < 0) fail(SENNIT_ERROR_INVALID_ARGUMENT, "the capacity is {}. Give 0 or more.", capacity);
    if (capacity > 0) require(ranks, "ranks");
    const auto shared = Communicator::from(comm);
    try {
      check_health(*shared);
    } catch (const Error& error) {
      *count = static_cast<int>(error.culprits().size());
      std::copy_n(error.culprits().begin(), std::min(*count, capacity), ranks);
    }
  });
}

sennit_status sennit_comm_set_tag(sennit_comm comm, uint64_t tag) {
  return catching(__func__, [&] { Entered(comm)->tag = tag; });
}

sennit_status sennit_comm_get_info(sennit_comm comm, sennit_comm_info* info) {
  return guarded(__func__, [&] {
    const size_t struct_size = require(info, "info").struct_size;
    check_struct_size("sennit_comm_info", struct_size, offsetof(sennit_comm_info, transport) + sizeof(char*));
    const Entered entered(comm);
    entered->drain();
    gpu::finish_kernels(*entered);
    const std::optional<Protocol> protocol = entered->executor.protocol_used();
    const char* far_transport = entered->executor.far_transport_used();
    sennit_comm_info filled{.struct_size = std::min(struct_size, sizeof filled),
                            .memory_bytes = sizeof(Communicator) + sizeof(Board::Entry) +
                                            entered->planner.memory_bytes() + entered->executor.memory_bytes(),
                            .algorithm = protocol ? name_of(entered->latest_algorithm) : "none",
                            .protocol = protocol ? kProtocolNames[static_cast<int>(*protocol)] : "none",
                            .transport = far_transport != nullptr ? far_transport
                                         : protocol               ? "shm"
                                                                  : "none",
                            .device_memory_bytes = 0,
                            .cuda_device = -1,
                            .cuda_blocks = 0};
    gpu::fill_in(filled, *entered);
    std::memcpy(info, &filled, filled.struct_size);
  });
}
