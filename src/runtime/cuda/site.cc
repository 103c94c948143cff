#include "runtime/cuda/site.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "protocol/call.h"

namespace sennit::gpu {
namespace {

using topo::kNoNode;
using topo::Machine;
using topo::NodeKind;

uint64_t key_of(const Machine& machine, int node) {
  const topo::Node& self = machine.nodes[node];
  auto key = static_cast<uint64_t>(self.kind);
  for (const char letter : self.bus_id.empty() ? machine.label(node) : self.bus_id) key = scramble(key) + letter;
  return key;
}

int switch_of(Machine& machine) {
  const std::vector<int> found = machine.all_of(NodeKind::kNvSwitch);
  if (!found.empty()) return found[0];
  topo::Node added;
  added.kind = NodeKind::kNvSwitch;
  return machine.add(added);
}

void note_places(const Machine& machine, int gpu, Site& site) {
  std::vector<int> chain;
  for (int node = gpu; node != kNoNode; node = machine.nodes[node].parent) chain.insert(chain.begin(), node);
  while (chain.size() > std::size(site.places)) chain.erase(chain.begin() + 1);
  for (const int node : chain) {
    Site::Place& place = site.places[site.place_count++];
    place = {key_of(machine, node), machine.nodes[node].kind, {}, machine.nodes[node].uplink};
    store_text(place.bus_id, machine.nodes[node].bus_id);
  }
  const topo::Cpu& cpu = machine.nodes[chain[0]].cpu;
  site.numa = cpu.numa;
  site.package = cpu.package;
  site.family = cpu.family;
  site.model = cpu.model;
  store_text(site.arch, cpu.arch);
  store_text(site.vendor, cpu.vendor);
}

void note_links(const Machine& machine, int gpu, Site& site) {
  for (const topo::Link& link : machine.links) {
    if ((link.from != gpu && link.to != gpu) || site.link_count == std::size(site.links)) continue;
    const int far = link.from == gpu ? link.to : link.from;
    site.links[site.link_count++] = {key_of(machine, far), static_cast<float>(link.lane_gbps),
                                     static_cast<uint16_t>(link.lanes), link.kind, machine.nodes[far].kind};
  }
}

// Where two ranks describe one node, the lower rank is believed. Returns the GPU's node.
int add_places(const Site& site, Machine& machine, std::map<uint64_t, int>& nodes) {
  if (const auto known = nodes.find(site.places[site.place_count - 1].key); known != nodes.end()) return known->second;
  int parent = kNoNode;
  for (const Site::Place& place : std::span(site.places, site.place_count)) {
    const auto [found, is_new] = nodes.try_emplace(place.key, static_cast<int>(machine.nodes.size()));
    if (is_new) {
      topo::Node& node = machine.nodes.emplace_back();
      node.kind = place.kind;
      node.parent = parent;
      node.bus_id = place.bus_id;
      node.uplink = place.uplink;
      if (place.kind == NodeKind::kCpu) {
        node.cpu = {site.numa, site.package, "", site.arch, site.vendor, site.family, site.model, {}};
      }
    }
    parent = found->second;
  }
  topo::Gpu& gpu = machine.nodes[parent].gpu;
  gpu.index = site.index;
  gpu.sm = site.sm;
  gpu.is_mig = site.is_mig;
  return parent;
}

void add_links(const Site& site, int gpu, Machine& machine, const std::map<uint64_t, int>& nodes) {
  for (const Site::Link& link : std::span(site.links, site.link_count)) {
    const auto found = nodes.find(link.key);
    const int far = link.far_kind == NodeKind::kNvSwitch ? switch_of(machine)
                    : found != nodes.end()               ? found->second
                                                         : kNoNode;
    const auto is_same = [&](const topo::Link& other) {
      return std::minmax(other.from, other.to) == std::minmax(gpu, far);
    };
    if (far == kNoNode || far == gpu || std::any_of(machine.links.begin(), machine.links.end(), is_same)) continue;
    machine.links.push_back({link.kind, gpu, far, link.lanes, link.lane_gbps});
  }
}

// Data between ranks that cannot reach each other goes through host memory, whatever joins their GPUs.
void drop_unusable_links(topo::Cluster::Kind& job, const std::function<bool(int, int)>& is_direct) {
  Machine& machine = job.machine;
  const int ranks = static_cast<int>(job.gpus.size());
  for (int rank = 0; rank < ranks; ++rank) {
    const int gpu = job.gpus[rank];
    bool reaches_any = false;
    for (int peer = 0; peer < ranks; ++peer) {
      const int other = job.gpus[peer];
      if (other == gpu) continue;
      reaches_any |= is_direct(rank, peer);
      if (is_direct(rank, peer)) continue;
      machine.nodes[gpu].gpu.p2p = topo::Answer::kNo;
      std::erase_if(machine.links, [&](const topo::Link& link) { return link.from == gpu && link.to == other; });
    }
    if (reaches_any) continue;
    std::erase_if(machine.links, [&](const topo::Link& link) {
      return link.from == gpu && machine.nodes[link.to].kind == NodeKind::kNvSwitch;
    });
  }
}

}  // namespace

Site Site::of(const Machine& machine, const DeviceInfo& device) {
  Machine view = machine;
  int gpu = view.find_bus_id(device.bus_id);
  if (gpu == kNoNode) {
    topo::Node node;
    node.kind = NodeKind::kCpu;
    const std::vector<int> cpus = view.all_of(NodeKind::kCpu);
    node.parent = cpus.empty() ? view.add(node) : cpus[0];
    node.bus_id = device.bus_id;
    gpu = view.add(node);
  }
  view.nodes[gpu].kind = NodeKind::kGpu;
  Site site{};
  const topo::Gpu facts = view.nodes[gpu].gpu;
  site.is_assumed = facts.sm == 0 && view.links.empty();
  // Taking PCIe for NVLink costs less than the other way round, which would leave most channels idle.
  constexpr int kAssumedLanes = 18;
  if (site.is_assumed) view.links.push_back({topo::LinkKind::kNvlink, gpu, switch_of(view), kAssumedLanes});
  site.is_mig = facts.is_mig;
  site.index = facts.index;
  site.sm = facts.sm != 0 ? facts.sm : device.sm;
  note_places(view, gpu, site);
  note_links(view, gpu, site);
  return site;
}

bool Site::has_nvlink_to(const Site& other) const {
  const auto is_to_switch = [](const Link& link) { return link.far_kind == NodeKind::kNvSwitch; };
  const bool other_is_on_switch = std::any_of(other.links, other.links + other.link_count, is_to_switch);
  return std::any_of(links, links + link_count, [&](const Link& link) {
    return is_to_switch(link) ? other_is_on_switch : link.key == other.places[other.place_count - 1].key;
  });
}

topo::Cluster::Kind assemble(std::span<const Site> sites, const std::function<bool(int, int)>& is_direct) {
  topo::Cluster::Kind job;
  std::map<uint64_t, int> nodes;
  for (const Site& site : sites) job.gpus.push_back(add_places(site, job.machine, nodes));
  for (size_t rank = 0; rank < sites.size(); ++rank) add_links(sites[rank], job.gpus[rank], job.machine, nodes);
  drop_unusable_links(job, is_direct);
  // Each container numbers its GPUs from 0, and an undetected GPU has no number.
  const std::vector<int> gpus = job.machine.all_of(NodeKind::kGpu);
  int least = 0;
  for (const int gpu : gpus) {
    int& index = job.machine.nodes[gpu].gpu.index;
    index = std::max(index, least);
    least = index + 1;
  }
  return job;
}

}  // namespace sennit::gpu
