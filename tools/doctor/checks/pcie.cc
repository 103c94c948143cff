// What stands in the way of devices that write to each other over PCIe: ACS, and the IOMMU.
#include <linux/pci_regs.h>

#include <algorithm>
#include <map>
#include <set>

#include "doctor/checks/checks.h"
#include "report/words.h"
#include "topology/detect/sources.h"

namespace sennit::command::doctor {
namespace {

constexpr const char* kNoPeerTraffic = "no GPU has a peer or an RDMA port across PCIe";

// The bus ids of GPUs that no NVLink joins, and of GPUs and RDMA ports.
std::vector<std::pair<std::string, std::string>> pcie_peers(const Subject& subject) {
  std::vector<int> others = subject.gpus();
  for (const RdmaPort& one : subject.ports_in_use()) {
    if (!one.port.is_virtual) others.push_back(one.nic);
  }
  std::vector<std::pair<std::string, std::string>> peers;
  for (const int gpu : subject.gpus()) {
    for (const int other : others) {
      if (subject.survey.routes.path(gpu, other).distance <= topo::Distance::kNvlink) continue;
      peers.emplace_back(subject.machine.nodes[gpu].bus_id, subject.machine.nodes[other].bus_id);
    }
  }
  return peers;
}

Finding hidden_from_sysfs() { return unchecked("sysfs does not show the devices", "Run this outside the container."); }
Finding hidden_by_hypervisor() {
  return unchecked("a virtual machine does not see its host's setting",
                   "If GPUDirect is slow, ask the host's owner to enable ATS on the NICs.");
}

// From the root port down to the device. Empty if sysfs lacks it.
std::vector<std::string> functions_down_to(const topo::Sysfs& sysfs, const std::string& bus_id) {
  if (bus_id.empty()) return {};
  std::vector<std::string> way = sysfs.way_to(topo::pci_folder(bus_id));
  std::erase_if(way, [&](const std::string& name) { return name.starts_with("pci") || name.find(':') == name.npos; });
  return way;
}

// The ACS control register: 0 if the bridge has none, and nothing if its extended configuration cannot be read.
std::optional<unsigned> acs_control(const topo::Sysfs& sysfs, const std::string& folder) {
  const std::string config = sysfs.first_page(folder + "/config");
  if (config.size() < PCI_CFG_SPACE_EXP_SIZE) return std::nullopt;
  const auto word = [&](size_t at) -> unsigned {
    return static_cast<uint8_t>(config[at]) | static_cast<uint8_t>(config[at + 1]) << 8;
  };
  size_t at = PCI_CFG_SPACE_SIZE;
  if (word(at) == 0xffff) return std::nullopt;  // the bridge does not answer
  // A faulty list may loop.
  for (int step = 0; step < PCI_CFG_SPACE_EXP_SIZE / 8 && at >= PCI_CFG_SPACE_SIZE && at + 8 <= config.size(); ++step) {
    if (word(at) == PCI_EXT_CAP_ID_ACS) return word(at + PCI_ACS_CTRL);
    at = PCI_EXT_CAP_NEXT(word(at + 2) << 16);
  }
  return 0;
}

std::string some_of(const std::vector<std::string>& names) {
  constexpr size_t kMostNamed = 4;
  if (names.size() <= kMostNamed) return joined(names);
  return fmt::format("{} and {} more", joined({names.begin(), names.begin() + kMostNamed}), names.size() - kMostNamed);
}

}  // namespace

// As in the kernel's own test for peer-to-peer DMA, only bridges below the one that two devices share count: traffic
// between root ports passes the CPU anyway.
Findings check_acs(const Subject& subject) {
  const auto peers = pcie_peers(subject);
  if (peers.empty()) return {not_needed(kNoPeerTraffic)};
  if (subject.is_virtual_machine()) return {hidden_by_hypervisor()};
  std::map<std::string, std::string> bridges;  // their folders
  for (const auto& [gpu, other] : peers) {
    const auto one = functions_down_to(subject.sysfs, gpu), two = functions_down_to(subject.sysfs, other);
    if (one.empty() || two.empty()) return {hidden_from_sysfs()};
    const size_t shared = std::ranges::mismatch(one, two).in1 - one.begin();
    for (const auto* way : {&one, &two}) {
      std::string folder = topo::pci_folder(way->back());
      for (size_t depth = way->size() - 1; shared > 0 && depth > shared; --depth) {
        bridges[(*way)[depth - 1]] = folder += "/..";
      }
    }
  }
  if (bridges.empty()) return {not_needed("no GPU shares a PCIe switch with a peer or an RDMA port")};
  std::vector<std::string> redirecting, unread;
  for (const auto& [bridge, folder] : bridges) {
    const std::optional<unsigned> control = acs_control(subject.sysfs, folder);
    if (!control) unread.push_back(bridge);
    if ((control.value_or(0) & (PCI_ACS_RR | PCI_ACS_CR | PCI_ACS_EC)) != 0) redirecting.push_back(bridge);
  }
  Findings found;
  if (!redirecting.empty()) {
    found.push_back(problem(
        fmt::format("ACS on {} sends peer traffic through the CPU, which slows or hangs it", some_of(redirecting)),
        "Switch ACS off in the BIOS, or after each boot with `setpci -s BRIDGE ECAP_ACS+0x6.w=0000`."));
  }
  if (!unread.empty()) {
    found.push_back(unchecked(fmt::format("the configuration of {} cannot be read", counted(unread.size(), "bridge")),
                              "Run this as root, or look for ReqRedir+ in `sudo lspci -vvv | grep ACSCtl`."));
  }
  if (!found.empty()) return found;
  return {passed(fmt::format("no redirection on the {} between peers", counted(bridges.size(), "bridge")))};
}

Findings check_iommu(const Subject& subject) {
  std::set<std::string> devices;
  for (const auto& [gpu, other] : pcie_peers(subject)) devices.insert({gpu, other});
  if (devices.empty()) return {not_needed(kNoPeerTraffic)};
  if (subject.is_virtual_machine()) return {hidden_by_hypervisor()};
  std::vector<std::string> translated;
  bool is_on = false, is_unknown = false;
  for (const std::string& bus_id : devices) {
    if (functions_down_to(subject.sysfs, bus_id).empty()) return {hidden_from_sysfs()};
    const std::vector<std::string> entries = subject.sysfs.list(topo::pci_folder(bus_id));
    if (std::ranges::count(entries, "iommu_group") == 0) continue;  // listed, since the link may lead nowhere
    const std::string type = subject.sysfs.text(topo::pci_folder(bus_id) + "/iommu_group/type");
    is_on = true;
    is_unknown |= type != "identity";
    if (type.starts_with("DMA")) translated.push_back(subject.machine.label(subject.machine.find_bus_id(bus_id)));
  }
  if (!translated.empty()) {
    const std::string text =
        fmt::format("the IOMMU translates for {}, which can slow or lose peers' writes over PCIe", some_of(translated));
    // Other architectures' vendors may want it on.
    if (subject.machine.nodes[subject.machine.all_of(topo::NodeKind::kCpu)[0]].cpu.arch != "x86_64") {
      return {advice(text, "Unless the machine's vendor asks for translation, boot with iommu.passthrough=1.")};
    }
    return {problem(text, "Boot with iommu=pt, or switch VT-d or AMD-Vi off in the BIOS.")};
  }
  if (is_unknown) {
    return {unchecked("the IOMMU is on, and the kernel does not tell its mode", "/proc/cmdline should have iommu=pt.")};
  }
  return {passed(is_on ? "it passes addresses through" : "off")};
}

}  // namespace sennit::command::doctor
