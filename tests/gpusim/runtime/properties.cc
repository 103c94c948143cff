// What a simulated GPU says about itself.
#include <strings.h>

#include <climits>
#include <cstdio>
#include <cstring>
#include <string>

#include "gpusim/runtime/call.h"
#include "gpusim/runtime/device.h"
#include "gpusim/runtime/settings.h"

namespace gpusim::runtime {
namespace {

// Features that are left at zero are absent, among them atomics on host memory, clusters and GPUDirect.
cudaDeviceProp properties_of(const Device& device) {
  cudaDeviceProp p{};
  std::snprintf(p.name, sizeof p.name, "Sennit GPU simulator");
  std::memcpy(p.uuid.bytes, "Sennit gpusim ", 14);
  p.uuid.bytes[15] = static_cast<char>(device.gpu);
  const auto [domain, bus, slot] = settings().bus_ids[device.gpu];
  p.pciDomainID = static_cast<int>(domain);
  p.pciBusID = static_cast<int>(bus);
  p.pciDeviceID = static_cast<int>(slot);
  p.major = settings().architecture / 10;
  p.multiProcessorCount = settings().multiprocessors;
  p.totalGlobalMem = settings().memory_bytes;
  p.totalConstMem = 64 << 10;
  p.l2CacheSize = 40 << 20;
  p.memoryBusWidth = 5120;
  p.warpSize = 32;
  p.maxBlocksPerMultiProcessor = 1;
  p.maxThreadsPerBlock = p.maxThreadsPerMultiProcessor = kMostThreadsInBlock;
  p.maxThreadsDim[0] = p.maxThreadsDim[1] = kMostThreadsInBlock;
  p.maxThreadsDim[2] = kMostBlockDepth;
  p.maxGridSize[0] = INT_MAX;
  p.maxGridSize[1] = p.maxGridSize[2] = kMostGridHeight;
  p.regsPerBlock = p.regsPerMultiprocessor = 64 << 10;
  p.sharedMemPerBlock = kDefaultSharedBytes;
  p.sharedMemPerBlockOptin = p.sharedMemPerMultiprocessor = most_shared_bytes();
  p.asyncEngineCount = 2;
  p.canMapHostMemory = p.canUseHostPointerForRegisteredMem = p.hostRegisterSupported = p.unifiedAddressing = 1;
  p.managedMemory = p.concurrentManagedAccess = p.memoryPoolsSupported = 1;
  p.concurrentKernels = p.cooperativeLaunch = p.computePreemptionSupported = p.streamPrioritiesSupported = 1;
  return p;
}

int attribute_of(const cudaDeviceProp& p, cudaDeviceAttr attribute) {
  require(attribute > 0 && attribute < cudaDevAttrMax, "there is no such attribute");
  // clang-format off
  switch (attribute) {
    case cudaDevAttrPciDomainId: return p.pciDomainID;
    case cudaDevAttrPciBusId: return p.pciBusID;
    case cudaDevAttrPciDeviceId: return p.pciDeviceID;
    case cudaDevAttrComputeCapabilityMajor: return p.major;
    case cudaDevAttrMultiProcessorCount: return p.multiProcessorCount;
    case cudaDevAttrTotalConstantMemory: return static_cast<int>(p.totalConstMem);
    case cudaDevAttrL2CacheSize: return p.l2CacheSize;
    case cudaDevAttrGlobalMemoryBusWidth: return p.memoryBusWidth;
    case cudaDevAttrClockRate:
    case cudaDevAttrMemoryClockRate: return 1'000'000;  // kHz
    case cudaDevAttrWarpSize: return p.warpSize;
    case cudaDevAttrMaxBlocksPerMultiprocessor: return p.maxBlocksPerMultiProcessor;
    case cudaDevAttrMaxThreadsPerBlock: return p.maxThreadsPerBlock;
    case cudaDevAttrMaxThreadsPerMultiProcessor: return p.maxThreadsPerMultiProcessor;
    case cudaDevAttrMaxBlockDimX: return p.maxThreadsDim[0];
    case cudaDevAttrMaxBlockDimY: return p.maxThreadsDim[1];
    case cudaDevAttrMaxBlockDimZ: return p.maxThreadsDim[2];
    case cudaDevAttrMaxGridDimX: return p.maxGridSize[0];
    case cudaDevAttrMaxGridDimY: return p.maxGridSize[1];
    case cudaDevAttrMaxGridDimZ: return p.maxGridSize[2];
    case cudaDevAttrMaxRegistersPerBlock: return p.regsPerBlock;
    case cudaDevAttrMaxRegistersPerMultiprocessor: return p.regsPerMultiprocessor;
    case cudaDevAttrMaxSharedMemoryPerBlock: return static_cast<int>(p.sharedMemPerBlock);
    case cudaDevAttrMaxSharedMemoryPerBlockOptin: return static_cast<int>(p.sharedMemPerBlockOptin);
    case cudaDevAttrMaxSharedMemoryPerMultiprocessor: return static_cast<int>(p.sharedMemPerMultiprocessor);
    case cudaDevAttrAsyncEngineCount: return p.asyncEngineCount;
    case cudaDevAttrCanMapHostMemory: return p.canMapHostMemory;
    case cudaDevAttrCanUseHostPointerForRegisteredMem: return p.canUseHostPointerForRegisteredMem;
    case cudaDevAttrHostRegisterSupported: return p.hostRegisterSupported;
    case cudaDevAttrUnifiedAddressing: return p.unifiedAddressing;
    case cudaDevAttrManagedMemory: return p.managedMemory;
    case cudaDevAttrConcurrentManagedAccess: return p.concurrentManagedAccess;
    case cudaDevAttrMemoryPoolsSupported: return p.memoryPoolsSupported;
    case cudaDevAttrConcurrentKernels: return p.concurrentKernels;
    case cudaDevAttrCooperativeLaunch: return p.cooperativeLaunch;
    case cudaDevAttrComputePreemptionSupported: return p.computePreemptionSupported;
    case cudaDevAttrStreamPrioritiesSupported: return p.streamPrioritiesSupported;
    default: return 0;
  }
  // clang-format on
}

std::string bus_id_of(const Device& device) {
  char text[32];
  const auto [domain, bus, slot] = settings().bus_ids[device.gpu];
  std::snprintf(text, sizeof text, "%04X:%02X:%02X.0", domain, bus, slot);
  return text;
}

}  // namespace

extern "C" {

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* prop, int device) {
  return inquiry([&] { non_null(prop) = properties_of(device_at(device)); });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attr, int device) {
  return inquiry([&] { non_null(value) = attribute_of(properties_of(device_at(device)), attr); });
}

cudaError_t cudaDeviceGetPCIBusId(char* pciBusId, int len, int device) {
  return inquiry([&] {
    require(len > 0, "the buffer is empty");
    const int needed = std::snprintf(&non_null(pciBusId), len, "%s", bus_id_of(device_at(device)).c_str());
    require(needed < len, "the buffer is too short");
  });
}

cudaError_t cudaDeviceGetByPCIBusId(int* device, const char* pciBusId) {
  return inquiry([&] {
    for (const Device& candidate : devices()) {
      if (strcasecmp(bus_id_of(candidate).c_str(), &non_null(pciBusId)) != 0) continue;
      non_null(device) = candidate.ordinal;
      return;
    }
    refuse(cudaErrorInvalidDevice, "no visible device has this bus id");
  });
}

}  // extern "C"
}  // namespace gpusim::runtime
