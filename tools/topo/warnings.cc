#include "topo/warnings.h"

#include <fmt/core.h>

#include <algorithm>

#include "report/words.h"
#include "topo/describe.h"
#include "topo/survey.h"

namespace sennit::command::view {
namespace {

constexpr const char* kReviveNvlinks =
    "See `nvidia-smi nvlink --status` and the Xid errors in dmesg; if a reset does not help, have it serviced.";

bool are_same_model(const topo::Node& a, const topo::Node& b) {
  return a.device_id == b.device_id && gpu_model(a) == gpu_model(b) && !b.gpu.is_mig;
}

// No source but the driver tells of a link that is down, so a GPU with fewer than its like must have lost some. But
// part of a healthy mesh, as a container sees it, is uneven too. Such parts give themselves away by an odd number of
// GPUs, by an odd number of NVLinks on the best, which no GPU is built with, or by having few that good.
int usual_lanes(const Survey& survey, int gpu) {
  const topo::Machine& machine = survey.machine;
  std::vector<int> lanes;
  for (const int other : machine.all_of(NodeKind::kGpu)) {
    if (are_same_model(machine.nodes[gpu], machine.nodes[other])) lanes.push_back(lanes_at(machine, other));
  }
  const int most = *std::max_element(lanes.begin(), lanes.end());
  if (survey.has_nvswitch() || lanes.size() % 8 == 0) return most;
  const size_t best = std::count(lanes.begin(), lanes.end(), most);
  const bool is_odd = lanes.size() % 2 == 1 || (most % 2 == 1 && machine.nodes[gpu].gpu.gcn.empty());
  return is_odd || 2 * best < lanes.size() ? 0 : most;
}

bool has_peer_over_pcie(const Survey& survey, int gpu) {
  return std::any_of(survey.gpus.begin(), survey.gpus.end(),
                     [&](int peer) { return survey.routes.path(gpu, peer).distance > topo::Distance::kNvlink; });
}

// Whether the nearest NIC lies beyond a link between sockets, as far as one can tell.
bool is_far(const Survey& survey, int gpu, int nic) {
  if (survey.routes.path(gpu, nic).distance != topo::Distance::kSys) return false;
  const auto package = [&](int node) { return survey.machine.nodes[survey.machine.cpu_of(node)].cpu.package; };
  return package(gpu) < 0 || package(gpu) != package(nic);
}

// A machine may have slower NICs of the same make for storage, so this is the rate of at least three in four.
double usual_port_rate(const topo::Machine& machine, const topo::Node& nic, const topo::Port& port) {
  std::vector<double> rates;
  for (const topo::Node& other : machine.nodes) {
    for (const topo::Port& like : other.ports) {
      const bool is_like = other.device_id == nic.device_id && like.layer == port.layer && topo::has_rdma(like);
      if (is_like && !like.is_down && like.gbps > 0) rates.push_back(like.gbps);
    }
  }
  if (rates.size() < 4) return 0;
  const double best = *std::max_element(rates.begin(), rates.end());
  return 4 * std::count(rates.begin(), rates.end(), best) >= 3 * std::ssize(rates) ? best : 0;
}

std::optional<Warning> check_port(const topo::Machine& machine, topo::PortId id) {
  const topo::Port& port = machine.nodes[id.node].ports[id.port];
  // Nearly every server has a spare Ethernet socket.
  if (!topo::has_rdma(port)) return {};
  if (port.is_down) {
    return Warning{"port_down",
                   "the port is down, so nothing is routed through it",
                   "If it should be in use, check its cable, the switch's port and, on InfiniBand, the subnet manager.",
                   {id.node},
                   {port_name(machine, id)}};
  }
  const double usual = usual_port_rate(machine, machine.nodes[id.node], port);
  if (port.gbps == 0 || port.gbps >= usual) return {};
  return Warning{"slow_port",
                 fmt::format("the port runs at {} Gb/s, where like ports run at {}", three_digits(8 * port.gbps),
                             three_digits(8 * usual)),
                 "Unless it is meant for another network, check its cable and the switch's port with `ibstat`.",
                 {id.node},
                 {port_name(machine, id)}};
}

}  // namespace

std::string Warning::text() const { return fmt::format("{}: {}. {}", joined(devices), cause, remedy); }

std::vector<Warning> check_gpus(const Survey& survey) {
  std::vector<Warning> found;
  for (const int node : survey.gpus) {
    const auto warn = [&](const char* kind, const std::string& cause, const char* remedy) {
      found.push_back({kind, cause, remedy, {node}, {}});
    };
    const topo::Gpu& gpu = survey.machine.nodes[node].gpu;
    if (gpu.is_mig) {
      warn("mig", "MIG is on, which shuts off NVLink and peer access",
           "To use the whole GPU, run `nvidia-smi -i GPU -mig 0` as root.");
      continue;
    }
    const int lanes = lanes_at(survey.machine, node);
    if (gpu.dead_nvlinks > 0) {
      warn("dead_nvlink", fmt::format("{} of {} NVLinks down", gpu.dead_nvlinks, gpu.dead_nvlinks + lanes),
           kReviveNvlinks);
    } else if (const int usual = usual_lanes(survey, node); lanes < usual) {
      const bool is_amd = !gpu.gcn.empty();
      const char* remedy =
          is_amd ? "Unless some GPUs are hidden, a link is down: see `rocm-smi --showtopo`."
          : survey.has_nvswitch()
              ? kReviveNvlinks
              : "Unless some GPUs are hidden, a link is down or a bridge is loose: see `nvidia-smi nvlink --status`.";
      const std::string has = lanes_phrase(is_amd ? topo::LinkKind::kXgmi : topo::LinkKind::kNvlink, lanes);
      warn("missing_nvlink", fmt::format("{}, where like GPUs have {}", has, usual), remedy);
    }
    if (gpu.p2p == topo::Answer::kNo && has_peer_over_pcie(survey, node)) {
      warn("no_peer_access", "no peer access over PCIe, so data goes through host memory",
           "GeForce cards have none; on others, see `nvidia-smi topo -p2p r`, and the IOMMU and ACS settings.");
    }
  }
  return found;
}

std::vector<Warning> check_network(const Survey& survey) {
  const topo::Machine& machine = survey.machine;
  std::vector<Warning> found;
  for (const int nic : machine.all_of(NodeKind::kNic)) {
    for (int port = 0; port < std::ssize(machine.nodes[nic].ports); ++port) {
      if (const std::optional<Warning> warning = check_port(machine, {nic, port})) found.push_back(*warning);
    }
  }
  for (const int gpu : survey.gpus) {
    const topo::PortId nearest = survey.routes.nearest_port(gpu);
    if (nearest.node == topo::kNoNode) {
      if (survey.machines == 1) continue;
      found.push_back({"no_nic",
                       "no NIC is known to be up, so there is no way to other machines",
                       "Bring a port up, or give a file that lists the NICs.",
                       {gpu},
                       {}});
    } else if (is_far(survey, gpu, nearest.node) &&
               (survey.machines > 1 || topo::has_rdma(machine.nodes[nearest.node].ports[nearest.port]))) {
      found.push_back({"far_from_nic",
                       "every usable NIC is on another NUMA node, which slows traffic to other machines",
                       "For jobs that span machines, add a NIC nearby or prefer GPUs that have one.",
                       {gpu},
                       {}});
    }
  }
  return found;
}

std::vector<Warning> find_warnings(const Survey& survey) {
  std::vector<Warning> merged;
  for (const auto check : {check_gpus, check_pcie, check_network}) {
    for (Warning& one : check(survey)) {
      if (one.devices.empty()) one.devices = {survey.machine.label(one.nodes[0])};
      const auto same = std::find_if(merged.begin(), merged.end(), [&](const Warning& known) {
        return known.cause == one.cause && known.remedy == one.remedy;
      });
      if (same == merged.end()) {
        merged.push_back(one);
      } else {
        same->nodes.push_back(one.nodes[0]);
        same->devices.push_back(one.devices[0]);
      }
    }
  }
  return merged;
}

}  // namespace sennit::command::view
