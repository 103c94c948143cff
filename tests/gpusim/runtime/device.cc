#include "gpusim/runtime/device.h"

#include <algorithm>

#include "gpusim/runtime/call.h"
#include "gpusim/runtime/capture.h"
#include "gpusim/runtime/memory.h"
#include "gpusim/runtime/program.h"
#include "gpusim/runtime/settings.h"
#include "gpusim/runtime/stream.h"

namespace gpusim::runtime {

size_t most_shared_bytes() { return (settings().architecture == 90 ? 227 : 163) << 10; }

std::deque<Device>& devices() {
  static auto& all = *new std::deque<Device>;
  return all;
}

void create_devices() {
  for (const int gpu : settings().visible_gpus) {
    Device& device = devices().emplace_back();
    device.ordinal = static_cast<int>(devices().size()) - 1;
    device.gpu = gpu;
    device.free_places = settings().multiprocessors;
  }
}

Device& device_at(int ordinal) {
  require(ordinal >= 0 && ordinal < static_cast<int>(devices().size()), "there is no such device",
          cudaErrorInvalidDevice);
  return devices()[ordinal];
}

Device& current_device() { return devices()[calling_thread().device]; }

bool gpu_reaches(int from_gpu, int to_gpu) {
  if (settings().peer_mode == PeerMode::kNone) return false;
  for (const auto [first, second] : settings().strangers) {
    if (std::minmax<int>({from_gpu, to_gpu}) == std::minmax<int>({static_cast<int>(first), static_cast<int>(second)}))
      return false;
  }
  return settings().peer_mode == PeerMode::kOneWay ? from_gpu < to_gpu : from_gpu != to_gpu;
}

void drain(int device) {
  ++counters().synchronizations;
  wait_for(unfinished_tasks(device));
}

extern "C" {

cudaError_t cudaGetDeviceCount(int* count) {
  if (count) *count = 0;
  return inquiry([&] { non_null(count) = static_cast<int>(devices().size()); });
}

cudaError_t cudaGetDevice(int* device) {
  return inquiry([&] { non_null(device) = calling_thread().device; });
}

cudaError_t cudaSetDevice(int device) {
  return inquiry([&] {
    calling_thread().device = device_at(device).ordinal;
    calling_thread().has_context = true;
  });
}

cudaError_t cudaSetDeviceFlags(unsigned flags) {
  return call([&] {
    require((flags & ~cudaDeviceMask) == 0, "unknown flags");
    current_device().flags = flags;
  });
}

cudaError_t cudaGetDeviceFlags(unsigned* flags) {
  return call([&] { non_null(flags) = current_device().flags | cudaDeviceMapHost; });
}

cudaError_t cudaDeviceSynchronize() {
  return call([] {
    forbid_while_device_captures(current_device().ordinal);
    forbid_if_capture_is_strict();
    drain(current_device().ordinal);
  });
}

// A fault outlasts it.
cudaError_t cudaDeviceReset() {
  return call([] {
    Device& device = current_device();
    forbid_while_device_captures(device.ordinal);
    drain(device.ordinal);
    destroy_streams_of(device.ordinal);
    destroy_events_of(device.ordinal);
    unload_programs_from(device.ordinal);
    release_memory_of(device.ordinal);
    device.enabled_peers.clear();
    for (Device& other : devices()) other.enabled_peers.erase(device.ordinal);
  });
}

cudaError_t cudaDeviceCanAccessPeer(int* canAccessPeer, int device, int peerDevice) {
  return inquiry([&] { non_null(canAccessPeer) = gpu_reaches(device_at(device).gpu, device_at(peerDevice).gpu); });
}

cudaError_t cudaDeviceGetP2PAttribute(int* value, cudaDeviceP2PAttr attr, int srcDevice, int dstDevice) {
  return inquiry([&] {
    require(srcDevice != dstDevice, "a device is not its own peer", cudaErrorInvalidDevice);
    const bool reaches = gpu_reaches(device_at(srcDevice).gpu, device_at(dstDevice).gpu);
    non_null(value) = attr == cudaDevP2PAttrAccessSupported && reaches;  // no atomics, and all links rank alike
  });
}

cudaError_t cudaDeviceEnablePeerAccess(int peerDevice, unsigned flags) {
  return call([&] {
    Device& device = current_device();
    require(flags == 0, "the flags must be 0");
    require(peerDevice != device.ordinal, "a device is not its own peer", cudaErrorInvalidDevice);
    require(gpu_reaches(device.gpu, device_at(peerDevice).gpu), "GPUSIM_PEER forbids it",
            cudaErrorPeerAccessUnsupported);
    require(device.enabled_peers.insert(peerDevice).second, "it is enabled already", cudaErrorPeerAccessAlreadyEnabled);
  });
}

cudaError_t cudaDeviceDisablePeerAccess(int peerDevice) {
  return call([&] {
    const size_t erased = current_device().enabled_peers.erase(device_at(peerDevice).ordinal);
    require(erased != 0, "it is not enabled", cudaErrorPeerAccessNotEnabled);
  });
}

}  // extern "C"
}  // namespace gpusim::runtime
