// Copies and memsets. Which of them wait for the GPU follows CUDA's rules, whatever their names suggest.
#include <cstring>

#include "gpusim/runtime/capture.h"
#include "gpusim/runtime/memory.h"
#include "gpusim/runtime/program.h"

namespace gpusim::runtime {
namespace {

enum class Form { kPlain, kAsync };

// One side of a copy.
struct Operand {
  AllocationPtr allocation;  // null for pageable memory
  std::byte* bytes;

  bool is_on_gpu() const { return allocation && allocation->is_on_gpu(); }
  // Just before the bytes are used: a graph may outlive them.
  bool is_usable() const {
    if (allocation && allocation->freed) report_fault(cudaErrorIllegalAddress, "A copy or memset uses freed memory.");
    return !stopping();
  }
};

Operand operand_at(const void* pointer, size_t size, bool is_said_to_be_on_device) {
  const uint64_t address = address_of(pointer);
  const AllocationPtr allocation = find_allocation(address);
  if (!allocation) {
    require(pointer && !is_said_to_be_on_device && !is_device_address(address),
            "a pointer is not to live device memory");
    return {nullptr, static_cast<std::byte*>(const_cast<void*>(pointer))};
  }
  require(size <= allocation->end() - address, "the range runs past the end of its allocation");
  return {allocation, allocation->bytes() + (address - allocation->begin)};
}

// A write that crosses between GPUs directly, and not through the host, is lost where a kernel's would be.
void route(Operand& to, const Operand* from) {
  if (!to.is_on_gpu()) return;
  const Allocation& target = *to.allocation;
  const bool is_peers = target.gpu != device_at(target.device).gpu;
  const bool is_direct =
      from && from->is_on_gpu() && device_at(from->allocation->device).enabled_peers.contains(target.device);
  if (is_peers || is_direct) to.bytes = target.backing->bytes_for_peers() + (to.bytes - target.bytes());
}

void copy(void* destination, const void* source, size_t size, cudaMemcpyKind kind, cudaStream_t handle, Form form) {
  require(kind >= cudaMemcpyHostToHost && kind <= cudaMemcpyDefault, "unknown direction",
          cudaErrorInvalidMemcpyDirection);
  const StreamPtr stream = find_stream(handle);
  if (size == 0) return;
  Operand to = operand_at(destination, size, kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice);
  Operand from = operand_at(source, size, kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice);
  route(to, &from);
  if (form == Form::kPlain) {
    forbid_if_capturing(*stream);
    if (stream->is_legacy) forbid_legacy_stream_during_capture(stream->device);
    forbid_if_capture_is_strict();
  }
  const bool is_captured = stream->captured.capture != nullptr;
  const bool waits = form == Form::kPlain ? !(to.is_on_gpu() && from.is_on_gpu())
                                          : !is_captured && (!to.allocation || (!from.allocation && !to.is_on_gpu()));
  Work work = {.kind = Work::kCopy};
  if (!waits && !is_captured && !from.allocation) {  // the caller may reuse pageable memory at once
    const auto staged = std::make_shared<std::vector<std::byte>>(from.bytes, from.bytes + size);
    from.bytes = staged->data();
    work.keeps = staged;
  }
  work.body = [to, from, size] {
    if (to.is_usable() && from.is_usable()) std::memmove(to.bytes, from.bytes, size);
  };
  if (waits) return submit_and_wait(*stream, std::move(work));
  submit(*stream, std::move(work));
}

void set(void* destination, int value, size_t size, cudaStream_t handle, Form form) {
  const StreamPtr stream = find_stream(handle);
  if (size == 0) return;
  Operand to = operand_at(destination, size, true);
  route(to, nullptr);
  const auto body = [to, value, size] {
    if (!to.is_usable()) return;
    if (to.is_on_gpu()) return fill_device_bytes(to.bytes, value, size);
    std::memset(to.bytes, value, size);
  };
  if (form == Form::kPlain && !to.is_on_gpu()) return submit_and_wait(*stream, {.kind = Work::kMemset, .body = body});
  submit(*stream, {.kind = Work::kMemset, .body = body});
}

void copy_peer(void* to, int to_device, const void* from, int from_device, size_t size, cudaStream_t stream,
               Form form) {
  device_at(to_device);
  device_at(from_device);
  copy(to, from, size, cudaMemcpyDeviceToDevice, stream, form);
}

void* inside_symbol(const void* symbol, size_t offset, size_t size) {
  const AllocationPtr variable = find_variable(symbol, current_device());
  require(offset <= variable->size && size <= variable->size - offset, "the range runs past the end of the variable");
  return reinterpret_cast<void*>(variable->begin + offset);
}

}  // namespace

extern "C" {

cudaError_t cudaMemcpy(void* dst, const void* src, size_t count, cudaMemcpyKind kind) {
  return call([&] { copy(dst, src, count, kind, nullptr, Form::kPlain); });
}

cudaError_t cudaMemcpyAsync(void* dst, const void* src, size_t count, cudaMemcpyKind kind, cudaStream_t stream) {
  return call([&] { copy(dst, src, count, kind, stream, Form::kAsync); });
}

// Ordered with the work of both devices, which waiting for them achieves.
cudaError_t cudaMemcpyPeer(void* dst, int dstDevice, const void* src, int srcDevice, size_t count) {
  return call([&] {
    forbid_if_capture_is_strict();
    for (const int device : {dstDevice, srcDevice}) wait_for(unfinished_tasks(device_at(device).ordinal));
    copy_peer(dst, dstDevice, src, srcDevice, count, cudaStreamLegacy, Form::kPlain);
    ++counters().synchronizations;
    wait_for({find_stream(cudaStreamLegacy)->last});
  });
}

cudaError_t cudaMemcpyPeerAsync(void* dst, int dstDevice, const void* src, int srcDevice, size_t count,
                                cudaStream_t stream) {
  return call([&] { copy_peer(dst, dstDevice, src, srcDevice, count, stream, Form::kAsync); });
}

cudaError_t cudaMemcpyToSymbol(const void* symbol, const void* src, size_t count, size_t offset, cudaMemcpyKind kind) {
  return call([&] { copy(inside_symbol(symbol, offset, count), src, count, kind, nullptr, Form::kPlain); });
}

cudaError_t cudaMemcpyToSymbolAsync(const void* symbol, const void* src, size_t count, size_t offset,
                                    cudaMemcpyKind kind, cudaStream_t stream) {
  return call([&] { copy(inside_symbol(symbol, offset, count), src, count, kind, stream, Form::kAsync); });
}

cudaError_t cudaMemcpyFromSymbol(void* dst, const void* symbol, size_t count, size_t offset, cudaMemcpyKind kind) {
  return call([&] { copy(dst, inside_symbol(symbol, offset, count), count, kind, nullptr, Form::kPlain); });
}

cudaError_t cudaMemcpyFromSymbolAsync(void* dst, const void* symbol, size_t count, size_t offset, cudaMemcpyKind kind,
                                      cudaStream_t stream) {
  return call([&] { copy(dst, inside_symbol(symbol, offset, count), count, kind, stream, Form::kAsync); });
}

cudaError_t cudaMemset(void* devPtr, int value, size_t count) {
  return call([&] { set(devPtr, value, count, nullptr, Form::kPlain); });
}

cudaError_t cudaMemsetAsync(void* devPtr, int value, size_t count, cudaStream_t stream) {
  return call([&] { set(devPtr, value, count, stream, Form::kAsync); });
}

}  // extern "C"
}  // namespace gpusim::runtime
