#include "topology/search/hops.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace sennit::topo {
namespace {

// Whatever a file claims, sums of rates neither vanish nor overflow.
constexpr double kLeastGbps = 0.01, kMostGbps = 1e6;

class HopBuilder {
 public:
  HopBuilder(const Routes& routes, Hops& hops) : routes_(routes), hops_(hops) {}

  void join_gpus(bool is_nvlink_only) {
    for (int from = first_gpu(); from < hops_.stop_count(); ++from) {
      for (int to = first_gpu(); to < hops_.stop_count(); ++to) {
        if (from == to) continue;
        const Path path = between(from, to);
        if (path.distance == Distance::kNvlink || !is_nvlink_only) add({from, to, -1, -1, path.distance}, path);
      }
    }
  }

  // Rings enter at the GPUs that are nearest to the port, its doors. They leave from any GPU.
  void join_port(PortId port) {
    const int rail = static_cast<int>(hops_.ports.size());
    hops_.ports.push_back(port);
    std::vector<Path> outward(hops_.stop_count());
    Distance least = Distance::kSys;
    for (int stop = 1; stop < hops_.stop_count(); ++stop) {
      outward[stop] = routes_.path(hops_.stops[stop], port);
      least = std::min(least, outward[stop].distance);
    }
    std::vector<int> doors;
    for (int stop = 1; stop < hops_.stop_count(); ++stop) {
      if (outward[stop].distance != least) continue;
      doors.push_back(stop);
      add({0, stop, rail, -1, least}, routes_.path(port.node, hops_.stops[stop], port.port));
    }
    hops_.first_doors.push_back(doors[0]);
    for (int stop = 1; stop < hops_.stop_count(); ++stop) {
      const bool is_always_first = doors.size() == 1 && doors[0] == stop && hops_.stop_count() > 2;
      if (is_always_first || (outward[stop].is_staged && add_relayed(stop, rail, doors, outward))) continue;
      add({stop, 0, rail, -1, outward[stop].distance}, outward[stop]);
    }
  }

 private:
  int first_gpu() const { return hops_.stops[0] == kNoNode ? 1 : 0; }
  Path between(int from, int to) const { return routes_.path(hops_.stops[from], hops_.stops[to]); }

  bool add_relayed(int stop, int rail, const std::vector<int>& doors, const std::vector<Path>& outward) {
    const size_t before = hops_.all.size();
    for (const int door : doors) {
      if (outward[door].is_staged) continue;
      Path path = between(stop, door);
      if (path.distance != Distance::kNvlink) continue;
      path.crossings.insert(path.crossings.end(), outward[door].crossings.begin(), outward[door].crossings.end());
      add({stop, 0, rail, door, Distance::kPhb}, path);
      if (hops_.all.size() - before == kMostRelays) break;
    }
    return hops_.all.size() > before;
  }

  void add(Hop hop, const Path& path) {
    hop.first_use = static_cast<int>(hops_.uses.size());
    hop.use_count = static_cast<int>(path.crossings.size());
    for (const Crossing& crossing : path.crossings) {
      const auto [entry, is_new] = numbers_.try_emplace(crossing.wire, static_cast<int>(hops_.wires.size()));
      if (is_new) {
        const double gbps = std::clamp(routes_.rate(crossing.wire).gbps, kLeastGbps, kMostGbps);
        hops_.wires.push_back(crossing.wire);
        hops_.room.push_back(std::llround(gbps * kSpeedPerGbps) * kPlainCost);
      }
      hops_.uses.push_back({entry->second, crossing.cost});
    }
    hops_.out[hop.from].push_back(static_cast<int>(hops_.all.size()));
    hops_.in[hop.to].push_back(static_cast<int>(hops_.all.size()));
    hops_.all.push_back(hop);
  }

  static constexpr size_t kMostRelays = 4;
  const Routes& routes_;
  Hops& hops_;
  std::map<Wire, int> numbers_;
};

// Each GPU's nearest port, and up to a limit the others that are as near to one, or behind the same PCIe switches.
std::vector<PortId> worthwhile_ports(const Routes& routes, std::span<const int> gpus) {
  constexpr int kMostOthers = 32;
  std::vector<Distance> reaches;
  for (const int gpu : gpus) {
    reaches.push_back(std::max(routes.path(gpu, routes.nearest_port(gpu)).distance, Distance::kPxb));
  }
  std::vector<PortId> ports;
  int others = 0;
  for (const PortId port : routes.usable_ports()) {
    bool is_wanted = std::any_of(gpus.begin(), gpus.end(), [&](int gpu) { return routes.nearest_port(gpu) == port; });
    for (size_t at = 0; at < gpus.size() && !is_wanted && others < kMostOthers; ++at) {
      is_wanted = routes.path(gpus[at], port).distance <= reaches[at];
      others += is_wanted;
    }
    if (is_wanted) ports.push_back(port);
  }
  return ports;
}

}  // namespace

Hops::Hops(const Routes& routes, std::vector<int> nodes, bool is_nvlink_only)
    : stops(std::move(nodes)), out(stops.size()), in(stops.size()) {
  HopBuilder builder(routes, *this);
  builder.join_gpus(is_nvlink_only);
  if (stops[0] != kNoNode) return;
  for (const PortId port : worthwhile_ports(routes, std::span(stops).subspan(1))) builder.join_port(port);
}

}  // namespace sennit::topo
