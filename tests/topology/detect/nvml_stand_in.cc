// A stand-in for libnvidia-ml.so.1 that answers from a topology file. docs/detection.md lists its variables.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <mutex>

#include "base/error.h"
#include "base/settings.h"
#include "topology/detect/stand_in_machine.h"
#include "topology/detect/sysfs.h"
#include "topology/files/files.h"

#pragma GCC visibility push(default)
#include "topology/detect/nvml_api.h"
#pragma GCC visibility pop

namespace sennit::nvml {

struct Opaque {
  int node;
  std::vector<int> nvlinks;  // the node at the end of each that is up
  unsigned ports;            // that the chip has, wired or not
  topo::Link c2c;
};

namespace {

struct Driver {
  std::mutex mutex;
  int users = 0;
  topo::Machine machine;
  std::vector<Opaque> gpus;
} driver;

const topo::Node& node_of(Device device) { return driver.machine.nodes[device->node]; }

bool has_fault(const char* name) {
  const char* faults = variable("NVML_STAND_IN_FAULTS");
  return faults != nullptr && std::strstr(faults, name) != nullptr;
}

bool is_listed(const char* name, const topo::Node& gpu, bool otherwise = false) {
  if (variable(name) == nullptr) return otherwise;
  const std::vector<int> listed = topo::numbers_in_list(variable(name));
  return std::count(listed.begin(), listed.end(), gpu.gpu.index) != 0;
}

bool is_mig(const topo::Node& gpu) { return gpu.gpu.is_mig || is_listed("NVML_STAND_IN_MIG", gpu); }

Opaque wire_up(int node) {
  const topo::Gpu& facts = driver.machine.nodes[node].gpu;
  Opaque gpu{node, {}, facts.sm >= 90 ? 18U : facts.sm == 80 ? 12U : facts.sm == 70 ? 6U : 0U, {}};
  for (const topo::Link& link : driver.machine.links) {
    const int end = link.from == node ? link.to : link.to == node ? link.from : topo::kNoNode;
    if (end == topo::kNoNode) continue;
    if (link.kind == topo::LinkKind::kC2c) gpu.c2c = link;
    if (link.kind == topo::LinkKind::kNvlink && !is_mig(driver.machine.nodes[node]) &&
        !is_mig(driver.machine.nodes[end])) {
      gpu.nvlinks.insert(gpu.nvlinks.end(), link.lanes, end);
    }
  }
  gpu.ports = std::max<unsigned>(gpu.ports, gpu.nvlinks.size() + facts.dead_nvlinks);
  return gpu;
}

template <class Value, class Given>
Status give(Value* place, Given value, Status status = kSuccess) {
  if (status == kSuccess) *place = static_cast<Value>(value);
  return status;
}

Status if_known(bool is_known) { return is_known ? kSuccess : kNotSupported; }

Status give_text(char* place, unsigned bytes, const std::string& text) {
  std::snprintf(place, bytes, "%s", text.c_str());
  return kSuccess;
}

Status give_address(PciInfo* info, std::string bus_id, unsigned device_and_vendor) {
  std::transform(bus_id.begin(), bus_id.end(), bus_id.begin(), toupper);
  *info = {};
  info->device_and_vendor = device_and_vendor;
  return give_text(info->bus_id, sizeof info->bus_id, fmt::format("{:0>16}", bus_id));
}

Status check_port(Device device, unsigned link) {
  return has_fault("no_permission") ? kNoPermission
         : device->ports == 0       ? kNotSupported
         : link < device->ports     ? kSuccess
                                    : kInvalidArgument;
}

RemoteKind kind_at(Device device, unsigned link) {
  const topo::NodeKind kind = driver.machine.nodes[device->nvlinks[link]].kind;
  return kind == topo::NodeKind::kGpu ? kRemoteGpu : kind == topo::NodeKind::kCpu ? kRemoteCpu : kRemoteSwitch;
}

}  // namespace

Status nvmlInit_v2() {
  const std::lock_guard lock(driver.mutex);
  const char* path = variable("NVML_STAND_IN_FILE");
  if (path == nullptr) return kDriverNotLoaded;
  if (driver.users == 0) {
    try {
      driver.machine = test::as_hardware(topo::read_machine_file(path));
    } catch (const Error& error) {
      std::fprintf(stderr, "NVML_STAND_IN_FILE: %s\n", error.what());
      return kDriverNotLoaded;
    }
    driver.gpus.clear();
    for (const int node : driver.machine.all_of(topo::NodeKind::kGpu)) {
      const topo::Node& gpu = driver.machine.nodes[node];
      if (gpu.vendor_id == 0x10de && is_listed("NVML_STAND_IN_GPUS", gpu, true)) driver.gpus.push_back(wire_up(node));
    }
  }
  ++driver.users;
  return kSuccess;
}

Status nvmlShutdown() {
  const std::lock_guard lock(driver.mutex);
  --driver.users;
  return kSuccess;
}

const char* nvmlErrorString(Status status) {
  return status == kDriverNotLoaded ? "Driver Not Loaded" : status == kGpuIsLost ? "GPU is lost" : "Unknown Error";
}

Status nvmlDeviceGetCount_v2(unsigned* count) { return give(count, driver.gpus.size()); }

Status nvmlDeviceGetHandleByIndex_v2(unsigned index, Device* device) {
  if (index >= driver.gpus.size()) return kInvalidArgument;
  const topo::Node& gpu = node_of(&driver.gpus[index]);
  if (is_listed("NVML_STAND_IN_FORBIDDEN", gpu)) return kNoPermission;
  return give(device, &driver.gpus[index], is_listed("NVML_STAND_IN_LOST", gpu) ? kGpuIsLost : kSuccess);
}

Status nvmlDeviceGetPciInfo_v3(Device device, PciInfo* info) {
  const topo::Node& gpu = node_of(device);
  return give_address(info, gpu.bus_id, unsigned{gpu.device_id} << 16 | gpu.vendor_id);
}

Status nvmlDeviceGetName(Device device, char* text, unsigned bytes) {
  return give_text(text, bytes, node_of(device).model);
}

Status nvmlDeviceGetUUID(Device device, char* text, unsigned bytes) {
  return give_text(text, bytes, node_of(device).gpu.uuid);
}

Status nvmlDeviceGetCudaComputeCapability(Device device, int* major, int* minor) {
  const int sm = node_of(device).gpu.sm;
  return give(major, sm / 10, give(minor, sm % 10, if_known(sm != 0)));
}

Status nvmlDeviceGetMigMode(Device device, unsigned* current, unsigned* pending) {
  return give(current, is_mig(node_of(device)), give(pending, is_mig(node_of(device))));
}

Status nvmlDeviceGetMaxPcieLinkGeneration(Device device, unsigned* generation) {
  const double gts = node_of(device).uplink.gts;
  return give(generation, 1 + (gts > 2.5) + (gts > 5) + (gts > 8) + (gts > 16) + (gts > 32), if_known(gts > 0));
}

Status nvmlDeviceGetMaxPcieLinkWidth(Device device, unsigned* width) {
  return give(width, node_of(device).uplink.most_width);
}

Status nvmlDeviceGetCurrPcieLinkWidth(Device device, unsigned* width) {
  return give(width, node_of(device).uplink.width);
}

Status nvmlDeviceGetP2PStatus(Device from, Device to, P2pAccess, P2pStatus* status) {
  const bool is_linked = std::any_of(from->nvlinks.begin(), from->nvlinks.end(), [&](int end) {
    return end == to->node || driver.machine.nodes[end].kind == topo::NodeKind::kNvSwitch;
  });
  const auto refuses = [&](Device gpu) {
    return is_mig(node_of(gpu)) || (!is_linked && node_of(gpu).gpu.p2p == topo::Answer::kNo);
  };
  return give(status, refuses(from) || refuses(to) ? kP2pNotSupported : kP2pOk);
}

Status nvmlDeviceGetFieldValues(Device device, int count, Field* fields) {
  for (Field* field = fields; field != fields + count; ++field) {
    const auto answer = [&](unsigned value, Status status) { field->status = give(&field->value, value, status); };
    const Status has_c2c = if_known(field->link < static_cast<unsigned>(device->c2c.lanes));
    field->status = kNotSupported;
    if (field->id == kC2cCount) answer(device->c2c.lanes, has_c2c);
    if (field->id == kC2cState) answer(1, has_c2c);
    if (field->id == kC2cMegabytes) answer(std::lround(device->c2c.lane_gbps * 1000), has_c2c);
    if (field->id == kLinkState) {
      const LinkState working = has_fault("asleep") ? kLinkAsleep : kLinkUp;
      answer(field->link < device->nvlinks.size() ? working : kLinkDown, check_port(device, field->link));
    }
  }
  return kSuccess;
}

Status nvmlDeviceGetNvLinkCapability(Device device, unsigned link, LinkCapability, unsigned* has) {
  return give(has, 1, check_port(device, link));
}

Status nvmlDeviceGetNvLinkState(Device device, unsigned link, LinkState* state) {
  return give(state, link < device->nvlinks.size() && !has_fault("asleep") ? kLinkUp : kLinkDown,
              check_port(device, link));
}

Status nvmlDeviceGetNvLinkRemoteDeviceType(Device device, unsigned link, RemoteKind* kind) {
  return link < device->nvlinks.size() ? give(kind, kind_at(device, link)) : kNotSupported;
}

Status nvmlDeviceGetNvLinkRemotePciInfo_v2(Device device, unsigned link, PciInfo* info) {
  if (link >= device->nvlinks.size()) return kNotSupported;
  const RemoteKind kind = kind_at(device, link);
  if (kind == kRemoteGpu) return give_address(info, driver.machine.nodes[device->nvlinks[link]].bus_id, 0);
  if (kind == kRemoteCpu) return give_address(info, "fd00:00:00.0", 0);
  if (has_fault("unaddressed_switches")) return kNotSupported;
  return give_address(
      info, has_fault("hidden_switches") ? "ffffffff:ff:ff.0" : fmt::format("fd00:{:02x}:00.0", 1 + link % 4), 0);
}

// A domain as detection names it comes back the same; any other name fills the cluster with its letters.
Status nvmlDeviceGetGpuFabricInfo(Device device, Fabric* fabric) {
  const topo::Gpu& gpu = node_of(device).gpu;
  if (gpu.sm < 90 || device->nvlinks.empty() || kind_at(device, 0) != kRemoteSwitch) return kNotSupported;
  *fabric = {{}, kSuccess, 0, has_fault("no_fabric_manager") ? kFabricInProgress : kFabricCompleted};
  if (gpu.domain.find('.') == 2 * sizeof fabric->cluster) {
    for (size_t byte = 0; byte < sizeof fabric->cluster; ++byte)
      std::sscanf(&gpu.domain[2 * byte], "%2hhx", &fabric->cluster[byte]);
    std::sscanf(&gpu.domain[2 * sizeof fabric->cluster], ".%u", &fabric->clique);
  } else {
    for (size_t letter = 0; letter < gpu.domain.size(); ++letter) fabric->cluster[letter % 16] += gpu.domain[letter];
  }
  return kSuccess;
}

Status nvmlDeviceGetGpuFabricInfoV(Device device, VersionedFabric* fabric) {
  return fabric->version == 0x2000024 ? nvmlDeviceGetGpuFabricInfo(device, &fabric->fabric) : kInvalidArgument;
}

}  // namespace sennit::nvml
