#include "topology/detect/nvml_source.h"

#include <algorithm>
#include <cstdio>
#include <optional>

#include "base/text.h"
#include "topology/detect/library.h"

// An old driver lacks the newer functions.
#define SENNIT_NVML(function, ...) call(library_.find<decltype(nvml::function)>(#function) __VA_OPT__(, ) __VA_ARGS__)

namespace sennit::topo {
namespace {

// Empty if it is hidden: that shows as all ones, as nothing, or as stray bytes.
std::string bus_id_from_nvml(nvml::PciInfo info) {
  info.bus_id[sizeof info.bus_id - 1] = '\0';
  unsigned domain = 0, bus = 0, device = 0, function = 0;
  const bool is_whole = std::sscanf(info.bus_id, "%8x:%2x:%2x.%1x", &domain, &bus, &device, &function) == 4;
  return is_whole && device < 32 ? fmt::format("{:04x}:{:02x}:{:02x}.{:x}", domain, bus, device, function) : "";
}

class NvmlSession {
 public:
  explicit NvmlSession(const char* name) : name_(name), library_(name), started_(SENNIT_NVML(nvmlInit_v2)) {}
  NvmlSession(const NvmlSession&) = delete;
  ~NvmlSession() {
    if (started_ == nvml::kSuccess) SENNIT_NVML(nvmlShutdown);
  }

  NvmlReport report() {
    unsigned count = 0;
    const nvml::Status status = started_ != nvml::kSuccess ? started_ : SENNIT_NVML(nvmlDeviceGetCount_v2, &count);
    if (status == nvml::kFunctionNotFound) return {fmt::format("{} is not installed", name_), {}, {}};
    if (status != nvml::kSuccess) return {fmt::format("it says \"{}\"", explain(status)), {}, {}};
    std::vector<nvml::Device> devices;
    for (unsigned index = 0; index < count; ++index) {
      nvml::Device device = nullptr;
      nvml::PciInfo pci{};
      nvml::Status found = SENNIT_NVML(nvmlDeviceGetHandleByIndex_v2, index, &device);
      if (found == nvml::kSuccess) found = SENNIT_NVML(nvmlDeviceGetPciInfo_v3, device, &pci);
      if (found == nvml::kSuccess) {
        devices.push_back(device);
        report_.gpus.push_back(describe(device, static_cast<int>(index), pci));
      } else if (found != nvml::kNoPermission) {
        remark(fmt::format("NVML says \"{}\" of GPU{}. See nvidia-smi and the kernel's log.", explain(found), index));
      }
    }
    for (size_t from = 0; from < devices.size(); ++from) {
      for (size_t to = 0; to < devices.size(); ++to) {
        report_.gpus[from].p2p.push_back(to < from    ? report_.gpus[to].p2p[from]
                                         : to == from ? Answer::kUnknown
                                                      : can_address(devices[from], devices[to]));
      }
    }
    return report_;
  }

 private:
  template <class Function, class... Args>
  static nvml::Status call(Function* function, Args... args) {
    return function != nullptr ? function(args...) : nvml::kFunctionNotFound;
  }

  std::string explain(nvml::Status status) const {
    const auto text = library_.find<decltype(nvml::nvmlErrorString)>("nvmlErrorString");
    return text != nullptr ? text(status) : std::to_string(status);
  }

  void remark(const std::string& text) {
    if (std::count(report_.remarks.begin(), report_.remarks.end(), text) == 0) report_.remarks.push_back(text);
  }

  std::optional<unsigned> field(nvml::Device device, nvml::FieldId id, unsigned link = 0) const {
    nvml::Field asked{};
    asked.id = id;
    asked.link = link;
    if (SENNIT_NVML(nvmlDeviceGetFieldValues, device, 1, &asked) != nvml::kSuccess || asked.status != nvml::kSuccess) {
      return std::nullopt;
    }
    return asked.value;
  }

  NvmlGpu describe(nvml::Device device, int index, const nvml::PciInfo& pci) {
    NvmlGpu gpu;
    Node& node = gpu.node;
    node.bus_id = bus_id_from_nvml(pci);
    node.vendor_id = pci.device_and_vendor & 0xffff;
    node.device_id = pci.device_and_vendor >> 16;
    node.gpu.index = index;
    char text[nvml::kTextBytes + 1] = {};
    if (SENNIT_NVML(nvmlDeviceGetName, device, text, nvml::kTextBytes) == nvml::kSuccess) node.model = text;
    if (SENNIT_NVML(nvmlDeviceGetUUID, device, text, nvml::kTextBytes) == nvml::kSuccess) node.gpu.uuid = text;
    int major = 0, minor = 0;
    if (SENNIT_NVML(nvmlDeviceGetCudaComputeCapability, device, &major, &minor) == nvml::kSuccess) {
      node.gpu.sm = 10 * major + minor;
    }
    unsigned mig = 0, pending = 0;
    node.gpu.is_mig = SENNIT_NVML(nvmlDeviceGetMigMode, device, &mig, &pending) == nvml::kSuccess && mig != 0;
    node.uplink = pci_link(device);
    read_c2c(device, gpu.c2c);
    if (!node.gpu.is_mig) {
      node.gpu.domain = fabric_domain(device);
      for (unsigned link = 0; link < nvml::kMostLinks; ++link) read_nvlink(device, link, gpu);
    }
    return gpu;
  }

  // The generation is the best that both ends have, whether or not the GPU is idle.
  PciLink pci_link(nvml::Device device) const {
    constexpr double kTransfers[] = {0, 2.5, 5, 8, 16, 32, 64, 128};
    unsigned generation = 0, width = 0, most = 0;
    if (SENNIT_NVML(nvmlDeviceGetMaxPcieLinkGeneration, device, &generation) != nvml::kSuccess ||
        SENNIT_NVML(nvmlDeviceGetCurrPcieLinkWidth, device, &width) != nvml::kSuccess ||
        SENNIT_NVML(nvmlDeviceGetMaxPcieLinkWidth, device, &most) != nvml::kSuccess ||
        generation >= std::size(kTransfers)) {
      return {};
    }
    return {kTransfers[generation], static_cast<int>(width), static_cast<int>(std::max(width, most)), 0};
  }

  void read_nvlink(nvml::Device device, unsigned link, NvmlGpu& gpu) {
    unsigned carries_p2p = 0;
    nvml::Status status = SENNIT_NVML(nvmlDeviceGetNvLinkCapability, device, link, nvml::kCarriesP2p, &carries_p2p);
    // From Hopper on, only the field tells a link that is asleep from one that is down.
    const auto newer = gpu.node.gpu.sm >= 90 ? field(device, nvml::kLinkState, link) : std::nullopt;
    auto state = static_cast<nvml::LinkState>(newer.value_or(nvml::kLinkDown));
    const bool is_useless = status == nvml::kSuccess && carries_p2p == 0;
    status = newer ? nvml::kSuccess : SENNIT_NVML(nvmlDeviceGetNvLinkState, device, link, &state);
    if (status == nvml::kNoPermission) {
      remark("NVML does not permit questions about NVLinks, so none are shown. SENNIT_TOPO_FILE can supply them.");
    }
    if (status != nvml::kSuccess) return;
    if (is_useless || (state != nvml::kLinkUp && state != nvml::kLinkAsleep)) {
      ++gpu.idle_nvlinks;
      return;
    }
    NvlinkEnd& end = gpu.nvlinks.emplace_back();
    nvml::PciInfo remote{};
    if (SENNIT_NVML(nvmlDeviceGetNvLinkRemotePciInfo_v2, device, link, &remote) == nvml::kSuccess) {
      end.bus_id = bus_id_from_nvml(remote);
    }
    if (SENNIT_NVML(nvmlDeviceGetNvLinkRemoteDeviceType, device, link, &end.kind) != nvml::kSuccess) {
      end.kind = nvml::kRemoteUnknown;
    }
  }

  void read_c2c(nvml::Device device, Link& c2c) const {
    const unsigned count = std::min(field(device, nvml::kC2cCount).value_or(0), nvml::kMostLinks);
    for (unsigned link = 0; link < count; ++link) {
      if (field(device, nvml::kC2cState, link) != 1U) continue;
      ++c2c.lanes;
      c2c.lane_gbps = field(device, nvml::kC2cMegabytes, link).value_or(0) / 1000.0;
    }
  }

  // GPUs reach each other if their cluster and clique are the same. A fabric within one machine has a cluster of zeros.
  std::string fabric_domain(nvml::Device device) {
    nvml::VersionedFabric answer;
    const nvml::Fabric& fabric = answer.fabric;
    if ((SENNIT_NVML(nvmlDeviceGetGpuFabricInfoV, device, &answer) != nvml::kSuccess &&
         SENNIT_NVML(nvmlDeviceGetGpuFabricInfo, device, &answer.fabric) != nvml::kSuccess) ||
        fabric.state == nvml::kNoFabric) {
      return "";
    }
    if (fabric.state != nvml::kFabricCompleted || fabric.status != nvml::kSuccess) {
      remark("Some GPUs have not joined their NVLink fabric. Check that nvidia-fabricmanager runs.");
      return "";
    }
    std::string cluster;
    for (const uint8_t byte : fabric.cluster) cluster += fmt::format("{:02x}", byte);
    return cluster.find_first_not_of('0') == std::string::npos ? "" : fmt::format("{}.{}", cluster, fabric.clique);
  }

  Answer can_address(nvml::Device from, nvml::Device to) const {
    for (const nvml::P2pAccess access : {nvml::kP2pRead, nvml::kP2pWrite}) {
      nvml::P2pStatus status = nvml::kP2pUnknown;
      if (SENNIT_NVML(nvmlDeviceGetP2PStatus, from, to, access, &status) != nvml::kSuccess) return Answer::kUnknown;
      if (status != nvml::kP2pOk) return status == nvml::kP2pUnknown ? Answer::kUnknown : Answer::kNo;
    }
    return Answer::kYes;
  }

  const char* name_;
  OptionalLibrary library_;
  nvml::Status started_;
  NvmlReport report_;
};

}  // namespace

NvmlReport ask_nvml(const char* library) { return NvmlSession(library).report(); }

}  // namespace sennit::topo
