// The state and rate of RDMA ports.
#include <algorithm>

#include "base/settings.h"
#include "doctor/checks/checks.h"
#include "report/words.h"
#include "topo/describe.h"
#include "topology/detect/verbs.h"

namespace sennit::command::doctor {
namespace {

// `sennit topo`'s, without the ports that the user has left out.
Findings port_warnings(const Subject& subject, const std::vector<RdmaPort>& admitted) {
  Findings found;
  for (view::Warning warning : subject.survey.warnings) {
    if (warning.kind != "slow_port" && warning.kind != "port_down") continue;
    std::erase_if(warning.devices,
                  [&](const std::string& label) { return std::ranges::count(admitted, label, &RdmaPort::label) == 0; });
    // A port that is down may be a spare, while a slow one holds every ring back.
    const Level level = warning.kind == "slow_port" ? Level::kProblem : Level::kAdvice;
    if (!warning.devices.empty()) found.push_back(from_warning(level, warning));
  }
  return found;
}

std::string port_census(const std::vector<RdmaPort>& ports) {
  std::map<std::string, size_t> sorts;
  for (const RdmaPort& one : ports) {
    ++sorts[fmt::format("{} at {} Gb/s", view::layer_name(one.port.layer), three_digits(8 * one.port.gbps))];
  }
  std::vector<std::string> parts;
  parts.reserve(sorts.size());
  for (const auto& [sort, count] : sorts) parts.push_back(fmt::format("{} of {}", counted(count, "active port"), sort));
  return joined(parts);
}

}  // namespace

Findings check_rdma_ports(const Subject& subject) {
  if (subject.rdma_ports.empty()) return {not_needed("no RDMA device")};
  if (read_list(kTransportsSetting) == std::vector<std::string>{"tcp"}) {
    return {not_needed(fmt::format("{} is tcp", kTransportsSetting.name))};
  }
  const NameFilter filter(kVerbsDevicesSetting);
  std::vector<RdmaPort> admitted = subject.rdma_ports;
  std::erase_if(admitted, [&](const RdmaPort& one) { return !filter.admits(one.name); });
  if (admitted.empty()) {
    return {problem(fmt::format("{} admits no port", kVerbsDevicesSetting.name),
                    fmt::format("Name one such as {}, or unset it.", subject.rdma_ports[0].name))};
  }
  Findings found = port_warnings(subject, admitted);
  const std::vector<RdmaPort> active = subject.ports_in_use();
  const Level fallback = subject.context.spans_machines ? Level::kProblem : Level::kAdvice;
  if (active.empty()) {
    found.push_back({"", fallback, "no port is active, so other machines are reached by TCP",
                     fmt::format("Bring one up, or set {}=tcp if that is meant.", kTransportsSetting.name)});
    return found;
  }
  const auto opened = topo::ask_verbs(subject.verbs_library);
  if (!opened) {
    found.push_back({"", fallback, "libibverbs is not installed, so the ports go unused", "Install rdma-core."});
  } else if (std::ranges::none_of(active, [&](const RdmaPort& one) { return opened->contains(one.port.name); })) {
    found.push_back({"", fallback, "verbs can open none of the devices, so the ports go unused",
                     "Install the card's verbs provider. A container needs the files in /dev/infiniband."});
  }
  const auto lacks_gpu_direct = [](const RdmaPort& one) {
    return one.port.gdr == topo::Answer::kNo && !one.port.is_virtual;
  };
  if (!subject.gpus().empty() && std::ranges::all_of(active, lacks_gpu_direct)) {
    found.push_back(advice("no port can address GPU memory, so the GPUs' data passes through the host's",
                           "Run `modprobe nvidia-peermem`, or use NVIDIA's open driver, which has dma-buf."));
  }
  return found.empty() ? Findings{passed(port_census(active))} : found;
}

double nominal_rdma_gbps(const Subject& subject) {
  const std::vector<RdmaPort> ports = subject.ports_in_use();
  if (ports.empty() || std::ranges::any_of(ports, [](auto& one) { return one.port.is_virtual; })) return 0;
  return std::ranges::min(ports, {}, [](auto& one) { return one.port.gbps; }).port.gbps;
}

}  // namespace sennit::command::doctor
