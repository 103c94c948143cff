#include "runtime/cuda/admission.h"

#include "runtime/cuda/attach.h"

namespace sennit::gpu {
namespace {

// Empty for a default stream, which belongs to whichever device is current, and for one that is capturing.
std::optional<int> owner_of(Stream stream) {
  if (reinterpret_cast<uintptr_t>(stream) <= 2 || driver().describe(stream).graph != nullptr) return std::nullopt;
  return driver().device_of(stream);
}

int device_for(const Call& call) {
  driver().device_count();
  if (const auto device = owner_of(static_cast<Stream>(call.cuda_stream))) return *device;
  for (const Buffer* buffer : {&call.binding.output, &call.binding.input}) {
    const PointerInfo info = buffer->total_bytes != 0 ? driver().describe(buffer->base) : PointerInfo{};
    if (info.kind == PointerInfo::kDevice) return info.device;
  }
  return driver().current_device();
}

void check_stream(const Attachment& attachment, Stream stream) {
  const OnDevice on_device(attachment.device);
  if (const auto device = owner_of(stream); device && device != attachment.device) {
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

}  // namespace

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

}  // namespace sennit::gpu
