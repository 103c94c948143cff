#include "runtime/cuda/launcher.h"

#include <algorithm>

#include "runtime/cuda/attach.h"
#include "runtime/cuda/watchdog.h"
#include "runtime/diagnosis.h"
#include "runtime/issue.h"

namespace sennit::gpu {
namespace {

void connect_missing(std::span<const Chain> chains) {
  std::vector<Wait> needs;
  for (const Chain& chain : chains) {
    Communicator& comm = *chain.next->comm;
    const Attachment& attachment = *comm.attachment();
    if (attachment.has_routes()) continue;
    const Call* call = std::find_if(chain.next, chain.end, [](const Call& one) { return !moves_nothing(one.shape); });
    if (call == chain.end) continue;
    RankSet missing;
    for (int peer = 0; peer < comm.size; ++peer) {
      const bool is_an_end = peer == call->shape.root || peer == comm.rank;
      missing[peer] = !is_point_to_point(call->shape.collective) || (is_an_end && !attachment.is_connected(peer));
    }
    if (missing.any()) needs.push_back({comm, call->shape, call->sequence, missing});
  }
  if (!needs.empty()) connect(needs);
}

// The latest first, so that they nest.
void end_spans(std::span<const Chain> chains, bool has_failed) {
  for (const Chain& chain : chains) {
    for (const Call* call = chain.end; call != chain.next;) (--call)->end_span(has_failed);
  }
}

}  // namespace

void Launcher::run(std::span<const Chain> chains) {
  devices_.clear();
  for (const Chain& chain : chains) {
    Communicator& comm = *chain.next->comm;
    comm.drain();
    collect_fault(comm, *comm.attachment());
    comm.throw_if_failed();
    const int device = comm.attachment()->device;
    if (std::find(devices_.begin(), devices_.end(), device) == devices_.end()) devices_.push_back(device);
  }
  if (launches_.size() < devices_.size()) launches_.resize(devices_.size());
  for (size_t i = 0; i < devices_.size(); ++i) launches_[i].prepare(devices_[i], chains);

  for (const Chain& chain : chains) {
    chain.next->comm->attachment()->latest_blocks = 0;
    for (Call* call = chain.next; call != chain.end; ++call) {
      call->sign();
      call->begin_span();
    }
  }
  try {
    connect_missing(chains);
    for (size_t i = 0; i < devices_.size(); ++i) launches_[i].start(chains);
    end_spans(chains, false);
  } catch (...) {
    end_spans(chains, true);
    const Error error = current_error();
    for (const Chain& chain : chains) chain.next->comm->board.publish_failure(error);
    throw;
  }
}

}  // namespace sennit::gpu
