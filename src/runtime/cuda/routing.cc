#include "runtime/cuda/routing.h"

#include <new>

#include "base/log.h"
#include "topology/detect/detect.h"
#include "topology/detect/placement.h"

namespace sennit::gpu {

static_assert(sizeof(Site) <= sizeof(Card::site) && std::is_trivially_copyable_v<Site>);

Site survey(int rank, int size, const DeviceInfo& device) {
  if (size == 1) return Site::of({}, device);
  const topo::Machine& machine = topo::this_machine();
  const Site site = Site::of(machine, device);
  if (site.is_assumed) {
    log(LogLevel::kInfo,
        "rank {} finds no word of the links of GPU {}, and takes it to be on an NVSwitch. Make NVML available, or set "
        "SENNIT_TOPO_FILE.",
        rank, device.bus_id);
  }
  for (const std::string& remark : machine.remarks) log(LogLevel::kDebug, "rank {}: {}", rank, remark);
  return site;
}

topo::Cpu home_of(int size, const DeviceInfo& device) {
  return size == 1 ? topo::Cpu{} : topo::cpu_near(topo::this_machine(), device.bus_id);
}

Site read_site(const Card& card) { return *reinterpret_cast<const Site*>(card.site); }

void write_site(const Site& site, Card& card) { new (card.site) Site(site); }

Routing Routing::of(std::span<const Card> cards, int most_rings) {
  std::vector<Site> sites;
  for (const Card& card : cards) sites.push_back(read_site(card));
  const auto is_direct = [&](int a, int b) {
    return cards[a].stage[b] == Stage::kReaches && cards[b].stage[a] == Stage::kReaches;
  };
  const topo::Cluster cluster{{assemble(sites, is_direct)}, {0}};
  const topo::Graphs graphs(cluster, most_rings);
  Routing routing{{}, graphs.capacity()};
  for (int ring = 0; ring < routing.capacity.ring_count; ++ring) routing.rings.push_back(graphs.ring(ring));
  return routing;
}

std::string Routing::describe() const {
  std::string text;
  for (const RankGraph& graph : rings) {
    text += text.empty() ? "" : ",";
    for (const int rank : graph.ring) text += fmt::format(" {}", rank);
  }
  if (capacity.ring_medium == topo::Medium::kSameGpu) return text;
  return fmt::format("{}; {:.0f} GB/s predicted, limited by {}", text, capacity.rings.gbps, capacity.rings.bottleneck);
}

}  // namespace sennit::gpu
