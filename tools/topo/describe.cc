#include "topo/describe.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "report/words.h"
#include "units.h"

namespace sennit::command::view {
namespace {

std::string generation_of(double gts) {
  constexpr double kGts[] = {2.5, 5, 8, 16, 32, 64, 128};
  const double* found = std::find(std::begin(kGts), std::end(kGts), gts);
  return found == std::end(kGts) ? fmt::format("{:g} GT/s", gts) : fmt::format("Gen{}", found - kGts + 1);
}

std::string maker_of(const topo::Cpu& cpu) {
  return cpu.vendor == "GenuineIntel" ? "Intel" : cpu.vendor == "AuthenticAMD" ? "AMD" : cpu.vendor;
}

// Some firmware deals the cores out in turn, which makes for long lists.
std::string brief_cpu_list(const std::string& list) {
  if (list.size() <= 32) return list;
  return list.substr(0, list.rfind(',', 16)) + ",..." + list.substr(list.rfind(','));
}

std::string cache_phrase(const std::vector<topo::Cache>& caches) {
  std::map<uint64_t, int> counts;
  for (const topo::Cache& cache : caches) {
    if (cache.bytes > 0) ++counts[cache.bytes];
  }
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [bytes, count] : counts) {
    parts.push_back((count > 1 ? fmt::format("{} x ", count) : "") + format_bytes(bytes));
  }
  return parts.empty() ? "" : joined(parts, " + ") + " cache";
}

}  // namespace

int lanes_at(const topo::Machine& machine, int node) {
  int lanes = 0;
  for (const topo::Link& link : machine.links) {
    if (link.kind != topo::LinkKind::kC2c && (link.from == node || link.to == node)) lanes += link.lanes;
  }
  return lanes;
}

double raw_gbps(const topo::PciLink& link) {
  if (link.gts == 0 || link.width == 0) return link.total_gbps;
  return link.gts * link.width / 8 * (link.gts < 8 ? 0.8 : 128.0 / 130);
}

std::string rate_range(double least, double most) {
  const std::string low = three_digits(least), high = three_digits(most);
  return low == high ? low : low + " to " + high;
}

std::string pci_phrase(const topo::PciLink& link) {
  if (link.gts == 0 && link.total_gbps > 0) return three_digits(link.total_gbps) + " GB/s";
  return joined({link.gts > 0 ? generation_of(link.gts) : "", link.width > 0 ? fmt::format("x{}", link.width) : "",
                 link.width > 0 && link.most_width > link.width ? fmt::format("of {}", link.most_width) : ""},
                " ");
}

const char* link_name(topo::LinkKind kind) {
  return kind == topo::LinkKind::kNvlink ? "NVLink" : kind == topo::LinkKind::kXgmi ? "xGMI" : "C2C";
}

std::string lanes_phrase(topo::LinkKind kind, int lanes) {
  return counted(lanes, fmt::format("{}{}", link_name(kind), kind == topo::LinkKind::kNvlink ? "" : " link"));
}

std::string distance_code(const topo::Machine& machine, const topo::Path& path) {
  if (path.distance != topo::Distance::kNvlink) return topo::kDistanceNames[static_cast<int>(path.distance)];
  const bool is_xgmi = std::any_of(machine.links.begin(), machine.links.end(),
                                   [](const topo::Link& link) { return link.kind == topo::LinkKind::kXgmi; });
  return fmt::format("{}{}", is_xgmi ? "XG" : "NV", path.nvlinks);
}

std::string gpu_model(const topo::Node& gpu) {
  if (!gpu.model.empty()) return gpu.model.substr(gpu.model.starts_with("NVIDIA ") ? 7 : 0);
  return gpu.gpu.gcn.empty() && gpu.gpu.sm > 0 ? fmt::format("sm_{}", gpu.gpu.sm) : gpu.gpu.gcn;
}

std::string port_name(const topo::Machine& machine, topo::PortId id) {
  const std::vector<topo::Port>& ports = machine.nodes[id.node].ports;
  const std::string& name = ports[id.port].name;
  const auto alike = std::count_if(ports.begin(), ports.end(), [&](const auto& port) { return port.name == name; });
  const int number = ports[id.port].number > 0 ? ports[id.port].number : id.port + 1;
  return (name.empty() ? machine.label(id.node) : name) + (alike > 1 ? fmt::format(":{}", number) : "");
}

const char* layer_name(topo::LinkLayer layer) {
  constexpr const char* kNames[] = {"", "Ethernet", "RoCE", "InfiniBand", "RDMA"};
  return kNames[static_cast<int>(layer)];
}

std::vector<std::string> cpu_facts(const topo::Node& cpu) {
  return {cpu.model.empty() ? joined({maker_of(cpu.cpu), cpu.cpu.arch}, " ") : cpu.model,
          cpu.cpu.package >= 0 ? fmt::format("socket {}", cpu.cpu.package) : "",
          cpu.cpu.cpus.empty() ? "" : "cores " + brief_cpu_list(cpu.cpu.cpus), cache_phrase(cpu.cpu.caches)};
}

std::string links_phrase(const topo::Machine& machine, int gpu) {
  const topo::Node& node = machine.nodes[gpu];
  // By the CPU that they lead to, if any.
  std::map<std::pair<int, topo::LinkKind>, int> lanes;
  for (const topo::Link& link : machine.links) {
    if (link.from != gpu && link.to != gpu) continue;
    lanes[{machine.nodes[link.to].kind == NodeKind::kCpu ? link.to : topo::kNoNode, link.kind}] += link.lanes;
  }
  std::vector<std::string> facts;
  facts.reserve(lanes.size() + 1);
  for (const auto& [end, count] : lanes) {
    facts.push_back(lanes_phrase(end.second, count) + (end.first < 0 ? "" : " to " + machine.label(end.first)));
  }
  if (node.gpu.dead_nvlinks > 0) facts.push_back(fmt::format("{} down", node.gpu.dead_nvlinks));
  return joined(facts);
}

std::vector<std::string> port_facts(const topo::Port& port) {
  if (port.is_virtual) return {"virtual"};
  return {port.gbps > 0 ? three_digits(8 * port.gbps) + " Gb/s" : "", layer_name(port.layer),
          port.is_down ? "down" : ""};
}

}  // namespace sennit::command::view
