#include "runtime/cuda/outcome.h"

#include <algorithm>

#include "runtime/cuda/far_paths.h"
#include "runtime/cuda/roster.h"
#include "runtime/cuda/watchdog.h"

namespace sennit::gpu {

void collect_failures(Communicator& comm) {
  const Attachment* attachment = comm.attachment();
  if (attachment == nullptr) return;
  collect_fault(comm, *attachment);
  if (comm.board.failed()) return;
  try {
    const OnDevice on_device(attachment->device);
    attachment->order.is_idle();
  } catch (const Error& error) {
    comm.board.publish_failure(error);
  }
}

bool kernels_have_ended(const Communicator& comm) {
  const Attachment* attachment = comm.attachment();
  if (attachment == nullptr) return true;
  const OnDevice on_device(attachment->device);
  return attachment->is_idle();
}

void finish_kernels(Communicator& comm) {
  const Attachment* attachment = comm.attachment();
  if (attachment == nullptr) return;
  try {
    const OnDevice on_device(attachment->device);
    attachment->order.await_idle();
  } catch (const Error& error) {
    comm.board.publish_failure(error);
  }
  collect_fault(comm, *attachment);
  if (comm.board.failed()) quiesce(*comm.segment());
}

void fill_in(sennit_comm_info& info, const Communicator& comm) {
  const Attachment* attachment = comm.attachment();
  if (attachment == nullptr) return;
  info.device_memory_bytes = attachment->memory_bytes();
  if (attachment->spans_machines()) {
    info.device_memory_bytes += attachment->far_paths->gpu_bytes();
    info.memory_bytes += attachment->far_paths->host_bytes();
  }
  info.cuda_device = attachment->device;
  info.cuda_blocks = static_cast<int32_t>(attachment->latest_blocks);
  if (!comm.latest_was_on_gpu || attachment->latest_blocks == 0 || comm.board.failed()) return;

  Tag uses[4] = {attachment->latest_tag};
  if (!attachment->latest_was_small) {
    const OnDevice on_device(attachment->device);
    attachment->copy(uses, reinterpret_cast<std::byte*>(attachment->state()) + offsetof(RankState, latest_use),
                     sizeof uses);
  }
  constexpr Protocol kProtocolOfKind[] = {Protocol::kPacket, Protocol::kStaged, Protocol::kDirect, Protocol::kDirect};
  for (int kind = 0; kind < 4; ++kind) {
    if (uses[kind] != attachment->latest_tag) continue;
    PathKind slowest{};
    const char* far_transport = nullptr;
    for (int peer = 0; peer < comm.size; ++peer) {
      if (attachment->latest_peer >= 0 && attachment->latest_peer != peer) continue;
      const PathKind path = attachment->paths->kind(peer);
      if (path != PathKind::kNetwork) slowest = std::max(slowest, path);
      if (path == PathKind::kNetwork && far_transport == nullptr)
        far_transport = attachment->far_paths->transport_to(peer);
    }
    info.algorithm = name_of(comm.latest_algorithm);
    info.protocol = kProtocolNames[static_cast<int>(kProtocolOfKind[kind])];
    info.transport = far_transport != nullptr ? far_transport : kPathNames[static_cast<int>(slowest)];
  }
}

}  // namespace sennit::gpu
