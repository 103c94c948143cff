#include "runtime/cuda/attach.h"

#include <algorithm>

#include "base/wait.h"
#include "runtime/agreement.h"
#include "runtime/cuda/roster.h"
#include "runtime/cuda/watchdog.h"
#include "runtime/diagnosis.h"

namespace sennit::gpu {
namespace {

// Sends, receives and windows do not, so they work while some ranks have no GPU.
bool needs_routes(const CallShape& shape) {
  return !is_point_to_point(shape.collective) && shape.purpose != Purpose::kRegister;
}

// Whether the rank has all of its peers, and for a collective its routes too. Otherwise `need.awaited` is left with the
// ranks that hold it up.
bool advance(Wait& need) {
  need.comm.throw_if_failed();
  Attachment& attachment = *need.comm.attachment();
  const OnDevice on_device(attachment.device);
  for (int peer = 0; peer < need.comm.size; ++peer) {
    if (need.awaited[peer] && attachment.connect(peer)) need.awaited.reset(peer);
  }
  if (need.awaited.any()) return false;
  if (!needs_routes(need.shape) || attachment.has_routes()) return true;
  // Only now, so that a rank that has not come is not named beside those that wait for it.
  for (int peer = 0; peer < need.comm.size; ++peer) {
    need.awaited[peer] = !attachment.spans_machines() && !attachment.paths->has_tried_all(peer);
  }
  if (need.awaited.any()) return false;
  attachment.lay_routes();
  return true;
}

}  // namespace

Attachment& attach(Communicator& comm, int device) {
  if (Attachment* attachment = comm.attachment()) {
    if (attachment->device == device) return *attachment;
    fail(SENNIT_ERROR_INVALID_ARGUMENT,
         "rank {} is on CUDA device {}, not {}, and stays there. Use a communicator for each device.", comm.rank,
         attachment->device, device);
  }
  if (const int count = driver().device_count(); device < 0 || device >= count) {
    fail(SENNIT_ERROR_INVALID_ARGUMENT, "there is no CUDA device {}. Give one from 0 to {}.", device, count - 1);
  }
  if (comm.size > kMostRanks) {
    fail(SENNIT_ERROR_UNSUPPORTED, "the communicator has {} ranks, and CUDA calls serve at most {}. Split it.",
         comm.size, kMostRanks);
  }
  sweep();
  const OnDevice on_device(device);
  Attachment& attachment =
      enrol(std::make_unique<Attachment>(comm.rank, comm.size, device, comm.options, comm.segment(), comm.board,
                                         comm.planner.graph(), comm.network.get()));
  comm.adopt(attachment);
  try {
    watch(comm, attachment);
  } catch (...) {
    throw fail_communicator(comm, current_error());  // its card is out, so there is no second try
  }
  return attachment;
}

void connect(std::span<const Wait> needs) {
  std::vector<Wait> open(needs.begin(), needs.end());
  std::vector<std::optional<Error>> suspicions(open.size());
  const double start = now_seconds();
  double warned_after = 0;
  for (;;) {
    const double waited = now_seconds() - start;
    bool all_done = true;
    for (size_t i = 0; i < open.size(); ++i) {
      Wait& need = open[i];
      try {
        const RankSet missing = need.awaited;
        if (advance(need)) continue;
        if (suspicions[i] && missing == need.awaited) throw Error(*suspicions[i]);
        suspicions[i] = find_obstacle(need, waited);
      } catch (...) {
        throw fail_communicator(need.comm, current_error());
      }
      all_done = false;
      if (!suspicions[i]) warn_if_due(need, waited, warned_after);
      if (const Options& options = need.comm.options; options.idle != nullptr) options.idle(options.idle_user_data);
    }
    if (all_done) break;
    std::this_thread::sleep_for(std::chrono::duration<double>(std::clamp(waited / 8, 50e-6, 5e-3)));
  }
  for (const Wait& need : needs) need.comm.board.note_stall({});
}

void attach_and_connect(Communicator& comm, int device) {
  const Done mine{Outcome::of([&] { attach(comm, device); })};
  require_success(exchange(mine, comm.size, all_gather_over(comm, Purpose::kAttach)), comm.rank);
  Wait need{comm, {.purpose = Purpose::kAttach}, comm.board.own().latest_call, {}};
  for (int peer = 0; peer < comm.size; ++peer) need.awaited.set(peer);
  connect({&need, 1});
}

}  // namespace sennit::gpu
