// The part of NVML's binary interface that detection uses. The functions are declared only for their types.
#pragma once

#include <cstdint>

namespace sennit::nvml {

using Device = struct Opaque*;

enum Status : unsigned {
  kSuccess = 0,
  kInvalidArgument = 2,
  kNotSupported = 3,
  kNoPermission = 4,
  kDriverNotLoaded = 9,
  kFunctionNotFound = 13,
  kGpuIsLost = 15,
};

inline constexpr unsigned kMostLinks = 36;
inline constexpr unsigned kTextBytes = 96;  // for a name or a UUID

struct PciInfo {
  char short_bus_id[16];
  unsigned domain, bus, device;
  unsigned device_and_vendor;
  unsigned subsystem;
  char bus_id[32];  // as "00000000:3B:00.0"
};

enum FieldId : unsigned { kLinkState = 165, kC2cCount = 170, kC2cState = 171, kC2cMegabytes = 172 };

struct Field {
  FieldId id;
  unsigned link;
  int64_t timestamp, latency;
  unsigned type;
  Status status;
  unsigned value;  // the low half of a union of eight bytes
  unsigned high;
};

enum LinkState : unsigned { kLinkDown = 0, kLinkUp = 1, kLinkAsleep = 2 };
enum LinkCapability : unsigned { kCarriesP2p = 0 };
enum RemoteKind : unsigned { kRemoteGpu = 0, kRemoteCpu = 1, kRemoteSwitch = 2, kRemoteUnknown = 0xff };
enum P2pAccess : unsigned { kP2pRead = 0, kP2pWrite = 1 };
enum P2pStatus : unsigned { kP2pOk = 0, kP2pNotSupported = 5, kP2pUnknown = 6 };
enum FabricState : uint8_t { kNoFabric = 0, kFabricInProgress = 2, kFabricCompleted = 3 };

struct Fabric {
  uint8_t cluster[16];
  Status status;
  unsigned clique;
  FabricState state;
};

struct VersionedFabric {
  unsigned version = sizeof(VersionedFabric) | 2U << 24;
  Fabric fabric{};
  unsigned health = 0;
};

extern "C" {
Status nvmlInit_v2();
Status nvmlShutdown();
const char* nvmlErrorString(Status status);
Status nvmlDeviceGetCount_v2(unsigned* count);
Status nvmlDeviceGetHandleByIndex_v2(unsigned index, Device* device);
Status nvmlDeviceGetPciInfo_v3(Device device, PciInfo* info);
Status nvmlDeviceGetName(Device device, char* text, unsigned bytes);
Status nvmlDeviceGetUUID(Device device, char* text, unsigned bytes);
Status nvmlDeviceGetCudaComputeCapability(Device device, int* major, int* minor);
Status nvmlDeviceGetMigMode(Device device, unsigned* current, unsigned* pending);
Status nvmlDeviceGetMaxPcieLinkGeneration(Device device, unsigned* generation);
Status nvmlDeviceGetMaxPcieLinkWidth(Device device, unsigned* width);
Status nvmlDeviceGetCurrPcieLinkWidth(Device device, unsigned* width);
Status nvmlDeviceGetP2PStatus(Device from, Device to, P2pAccess access, P2pStatus* status);
Status nvmlDeviceGetFieldValues(Device device, int count, Field* fields);
Status nvmlDeviceGetNvLinkCapability(Device device, unsigned link, LinkCapability capability, unsigned* has);
Status nvmlDeviceGetNvLinkState(Device device, unsigned link, LinkState* state);
Status nvmlDeviceGetNvLinkRemotePciInfo_v2(Device device, unsigned link, PciInfo* info);
Status nvmlDeviceGetNvLinkRemoteDeviceType(Device device, unsigned link, RemoteKind* kind);
Status nvmlDeviceGetGpuFabricInfo(Device device, Fabric* fabric);
Status nvmlDeviceGetGpuFabricInfoV(Device device, VersionedFabric* fabric);
}

}  // namespace sennit::nvml
