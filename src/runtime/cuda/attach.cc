#include "runtime/cuda/attach.h"

#include <algorithm>
#include <numeric>

#include "base/log.h"
#include "base/wait.h"
#include "runtime/agreement.h"
#include "runtime/cuda/roster.h"
#include "runtime/cuda/watchdog.h"
#include "runtime/diagnosis.h"

namespace sennit::gpu {
namespace {

// The default streams belong to whichever device is current.
bool is_default(Stream stream) { return reinterpret_cast<uintptr_t>(stream) <= 2; }

int device_for(const Call& call) {
  driver().device_count();
  const auto stream = static_cast<Stream>(call.cuda_stream);
  if (!is_default(stream) && driver().describe(stream).graph == nullptr) {
    if (const auto device = driver().device_of(stream)) return *device;
  }
  for (const Buffer* buffer : {&call.binding.output, &call.binding.input}) {
    const PointerInfo info = buffer->total_bytes != 0 ? driver().describe(buffer->base) : PointerInfo{};
    if (info.kind == PointerInfo::kDevice) return info.device;
  }
  return driver().current_device();
}

void check_stream(const Attachment& attachment, Stream stream) {
  if (is_default(stream)) return;
  const OnDevice on_device(attachment.device);
  if (driver().describe(stream).graph != nullptr) return;
  if (const auto device = driver().device_of(stream); device && device != attachment.device) {
    fail(SENNIT_ERROR_INVALID_ARGUMENT,
         "the stream belongs to CUDA device {}, and rank {} is on device {}. Pass a stream of that device.", *device,
         attachment.rank, attachment.device);
  }
}

void check_device_pointer(const char* role, const void* pointer, size_t bytes, int device) {
  if (bytes == 0) return;
  const PointerInfo info = driver().describe(pointer);
  if (info.kind == PointerInfo::kPlainHost) {
    fail(SENNIT_ERROR_INVALID_ARGUMENT,
         "the {} {} is host memory that CUDA does not know. Pass device memory, or make the call with SENNIT_BLOCKING.",
         role, pointer);
  }
  if (info.kind == PointerInfo::kDevice && info.device != device) {
    fail(SENNIT_ERROR_INVALID_ARGUMENT,
         "the {} {} is on CUDA device {}, and the rank on device {}. Allocate it on the rank's device.", role, pointer,
         info.device, device);
  }
  // A growing allocator maps its ranges side by side, so a buffer may go on in the next one.
  const uint64_t start = reinterpret_cast<uint64_t>(pointer), room = info.base + info.bytes - start;
  if (info.bytes != 0 && bytes > room &&
      (driver().describe(reinterpret_cast<void*>(start + room)).kind != info.kind ||
       driver().describe(reinterpret_cast<void*>(start + bytes - 1)).kind != info.kind)) {
    fail(SENNIT_ERROR_INVALID_ARGUMENT,
         "the call needs {} bytes of the {} {}, whose allocation ends after {}. Check the count and the type.", bytes,
         role, pointer, room);
  }
}

// Whether the rank has all of its peers. Otherwise `need.awaited` is left with the missing ones.
bool advance(Wait& need) {
  need.comm.throw_if_failed();
  Attachment& attachment = *need.comm.attachment();
  const OnDevice on_device(attachment.device);
  std::erase_if(need.awaited, [&](int peer) { return attachment.connect(peer); });
  return need.awaited.empty();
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
      enrol(std::make_unique<Attachment>(comm.rank, comm.size, device, comm.options, comm.segment(), comm.board));
  comm.adopt(attachment);
  try {
    watch(comm, attachment);
  } catch (...) {
    throw fail_communicator(comm, current_error());  // its card is out, so there is no second try
  }
  return attachment;
}

void admit_cuda_call(const Call& call) {
  Communicator& comm = *call.comm;
  const auto stream = static_cast<Stream>(call.cuda_stream);
  Attachment* attachment = comm.attachment();
  const int device = attachment != nullptr ? attachment->device : device_for(call);
  if (comm.options.check_pointers) {
    const OnDevice on_device(device);
    const Binding& binding = call.binding;
    check_device_pointer("input buffer", binding.input.base, binding.input.total_bytes, device);
    check_device_pointer("output buffer", binding.output.base, binding.output.total_bytes, device);
    if (binding.scalar_on_device) {
      check_device_pointer("scalar", reinterpret_cast<void*>(binding.scalar), size_of(binding.type), device);
    }
  }
  if (attachment == nullptr) attachment = &attach(comm, device);
  if (attachment->checked_stream == stream && !comm.options.check_pointers) return;
  check_stream(*attachment, stream);
  attachment->checked_stream = stream;
}

void check_host_pointers(const Call& call) {
  for (const Buffer* buffer : {&call.binding.input, &call.binding.output}) {
    if (buffer->total_bytes == 0 || device_holding(buffer->base) < 0) continue;
    fail(SENNIT_ERROR_INVALID_ARGUMENT,
         "the {} buffer {} is GPU memory, which the host cannot touch. Make the call with sennit_cuda_stream().",
         buffer == &call.binding.input ? "input" : "output", static_cast<void*>(buffer->base));
  }
}

void connect(std::span<const Wait> needs) {
  std::vector<Wait> open(needs.begin(), needs.end());
  std::vector<std::optional<Error>> suspicions(open.size());
  const double start = now_seconds();
  double warn_at = kSecondsBeforeWarning;
  for (;;) {
    const double waited = now_seconds() - start;
    bool all_done = true;
    for (size_t i = 0; i < open.size(); ++i) {
      Wait& need = open[i];
      try {
        const size_t missing = need.awaited.size();
        if (advance(need)) continue;
        if (suspicions[i] && missing == need.awaited.size()) throw Error(*suspicions[i]);
        suspicions[i] = find_obstacle(need, waited);
      } catch (...) {
        throw fail_communicator(need.comm, current_error());
      }
      all_done = false;
      if (waited >= warn_at) log(LogLevel::kWarn, "{}, after {:.0f} s.", describe_delay(need), waited);
      if (const Options& options = need.comm.options; options.idle != nullptr) options.idle(options.idle_user_data);
    }
    if (all_done) return;
    if (waited >= warn_at) warn_at = 2 * waited;
    std::this_thread::sleep_for(std::chrono::duration<double>(std::clamp(waited / 8, 50e-6, 5e-3)));
  }
}

void attach_and_connect(Communicator& comm, int device) {
  struct Attached {
    Outcome outcome;
  };
  const Attached mine{Outcome::of([&] { attach(comm, device); })};
  require_success(exchange(mine, comm.size, all_gather_over(comm, Purpose::kAttach)), comm.rank);
  Wait need{comm, {.purpose = Purpose::kAttach}, comm.board.own().latest_call, std::vector<int>(comm.size)};
  std::iota(need.awaited.begin(), need.awaited.end(), 0);
  connect({&need, 1});
}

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
    for (int peer = 0; peer < comm.size; ++peer) {
      if (attachment->latest_peer < 0 || attachment->latest_peer == peer) {
        slowest = std::max(slowest, attachment->paths->kind(peer));
      }
    }
    info.algorithm = name_of(comm.latest_algorithm);
    info.protocol = kProtocolNames[static_cast<int>(kProtocolOfKind[kind])];
    info.transport = kPathNames[static_cast<int>(slowest)];
  }
}

}  // namespace sennit::gpu
