#include "doctor/checks/checks.h"

#include <algorithm>

#include "base/error.h"
#include "base/settings.h"
#include "report/words.h"
#include "topo/describe.h"

namespace sennit::command::doctor {

Subject::Subject(const topo::Libraries& libraries)
    : machine(topo::detect_machine(libraries)),
      survey(machine, machine.all_of(topo::NodeKind::kGpu), 1),
      nvml(topo::ask_nvml(libraries.nvml)),
      verbs_library(libraries.verbs) {
  for (const int nic : machine.all_of(topo::NodeKind::kNic)) {
    for (int index = 0; index < std::ssize(machine.nodes[nic].ports); ++index) {
      const topo::Port& port = machine.nodes[nic].ports[index];
      if (port.layer == topo::LinkLayer::kEthernet) continue;
      rdma_ports.push_back(
          {fmt::format("{}:{}", port.name, port.number), view::port_name(machine, {nic, index}), nic, port});
    }
  }
  try {
    interfaces = net::usable_interfaces();
  } catch (const Error& error) {
    interfaces_error = error.what();
  }
}

std::vector<RdmaPort> Subject::ports_in_use() const {
  if (read_list(kTransportsSetting) == std::vector<std::string>{"tcp"}) return {};
  const NameFilter filter(kVerbsDevicesSetting);
  std::vector<RdmaPort> ports = rdma_ports;
  std::erase_if(ports, [&](const RdmaPort& one) { return one.port.is_down || !filter.admits(one.name); });
  return ports;
}

bool Subject::is_virtual_machine() const { return sysfs.cpu_info("flags").find("hypervisor") != std::string::npos; }

Finding from_warning(Level level, const view::Warning& warning) {
  return {"", level, fmt::format("{}: {}", joined(warning.devices), warning.cause), warning.remedy};
}

Finding from_message(Level level, const std::string& message, const std::string& otherwise) {
  const std::string whole = message.substr(0, message.find_last_not_of(". \n") + 1);
  const size_t end = whole.rfind(". ");
  if (end == std::string::npos) return {"", level, whole, otherwise};
  return {"", level, whole.substr(0, end), whole.substr(end + 2) + '.'};
}

Findings check_machine(const Subject& subject) {
  constexpr std::pair<const char*, Findings (*)(const Subject&)> kChecks[] = {
      {"memlock", check_memlock}, {"ptrace", check_ptrace},           {"cpu_quota", check_cpu_quota},
      {"driver", check_driver},   {"peer_access", check_peer_access}, {"acs", check_acs},
      {"iommu", check_iommu},     {"topology", check_topology},       {"rdma_ports", check_rdma_ports},
      {"gids", check_gids},       {"tcp_ports", check_tcp_ports},     {"interfaces", check_interfaces}};
  Findings all;
  for (const auto& [name, check] : kChecks) {
    Findings found;
    try {
      found = check(subject);
    } catch (const Error& error) {
      found = {from_message(Level::kProblem, error.what(), "See `sennit settings`.")};
    }
    for (Finding& one : found) one.check = name;
    merge(all, found, "");
  }
  return all;
}

}  // namespace sennit::command::doctor
