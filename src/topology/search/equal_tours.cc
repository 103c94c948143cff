#include "topology/search/equal_tours.h"

#include <algorithm>
#include <set>

namespace sennit::topo {
namespace {

// A rate, and as many rings of it as the cuts allow.
struct Attempt {
  Speed rate;
  int count;
  Speed total() const { return rate * count; }
};

// Totals within a hundredth count as equal, and then fewer rings win.
bool beats(Speed total, int64_t count, const EqualTours& best) {
  if (total * 100 > best.total() * 101) return true;
  return count < std::ssize(best.tours) && total + count >= best.total();
}

// The best set fills some wire, so its rate is a wire's divided by a count of crossings. The fastest first.
std::vector<Speed> likely_rates(const Hops& hops, std::span<const Speed> room, Speed bound, int most) {
  constexpr size_t kMostWidths = 32;
  std::vector<int> costs(room.size());
  for (const WireUse use : hops.uses) costs[use.wire] |= 1 << use.cost;
  std::set<Speed> widths{bound};
  for (size_t wire = 0; wire < room.size() && widths.size() < kMostWidths; ++wire) {
    for (const int cost : {kPlainCost, kSmallPacketCost}) {
      if (costs[wire] >> cost & 1) widths.insert(room[wire] / cost);
    }
  }
  std::vector<Speed> rates;
  for (const Speed width : widths) {
    for (int crossings = 1; crossings <= std::max(most, 4); ++crossings) {
      const Speed rate = width / crossings;
      if (rate > 0 && rate <= bound) rates.push_back(rate);
    }
  }
  std::sort(rates.rbegin(), rates.rend());
  rates.erase(std::unique(rates.begin(), rates.end()), rates.end());
  return rates;
}

}  // namespace

EqualTours at_full_rate(const Hops& hops, std::span<const Speed> room, std::vector<Tour> tours) {
  std::vector<int64_t> costs(room.size());
  for (const Tour& tour : tours) {
    for (const int hop : tour) {
      for (const WireUse use : hops.uses_of(hop)) costs[use.wire] += use.cost;
    }
  }
  EqualTours result{std::move(tours)};
  for (int wire = 0; wire < std::ssize(room); ++wire) {
    if (costs[wire] == 0) continue;
    const bool wins_ties =
        result.full_wire >= 0 && hops.wires[wire].is_port() && !hops.wires[result.full_wire].is_port();
    if (result.full_wire >= 0 && room[wire] / costs[wire] >= result.rate + wins_ties) continue;
    result.rate = room[wire] / costs[wire];
    result.full_wire = wire;
  }
  for (int wire = 0; wire < std::ssize(room); ++wire) {
    result.full_wires += costs[wire] != 0 && room[wire] / costs[wire] == result.rate ? 1 : 0;
  }
  return result;
}

EqualTours improve_tours(const Hops& hops, std::span<const Cut> cuts, std::span<const Speed> room, Packer& packer,
                         EqualTours best, int most, int64_t work) {
  const Speed bound = cut_bound(cuts, room);
  if (!beats(bound, 1, best)) return best;
  const auto attempt = [&](const Attempt& aim, int patience, int64_t work_limit) {
    EqualTours found = at_full_rate(hops, room, packer.pack(room, aim.rate, aim.count, patience, work_limit));
    if (beats(found.total(), std::ssize(found.tours), best)) best = std::move(found);
  };

  // First one greedy filling at each rate, which settles most machines.
  const int64_t start = packer.work();
  std::vector<Attempt> aims;
  for (const Speed rate : likely_rates(hops, room, bound, most)) {
    const int64_t allowed = std::min<int64_t>(most, bound / rate);
    if (!beats(rate * allowed, (best.total() + rate - 1) / rate, best)) continue;
    const Attempt aim{rate, static_cast<int>(std::min(allowed, most_tours(cuts, room, rate)))};
    if (!beats(aim.total(), aim.count, best)) continue;
    aims.push_back(aim);
    if (packer.work() < start + work / 2) attempt(aim, 0, 0);
  }

  // Hops of unlike costs fill a wire at rates that are not in that list. Asking for a little more finds those.
  for (int count = 2; count <= std::min(most, 4); ++count) {
    for (Speed before = -1; before != best.total() && packer.work() < start + work / 2;) {
      before = best.total();
      const Attempt aim{before * 102 / 100 / count + 1, count};
      if (aim.total() > bound || most_tours(cuts, room, aim.rate) < count) break;
      attempt(aim, hops.stop_count(), packer.work() + work / 32);
    }
  }

  // Then patiently, by how much each rate promises for the rings that it needs.
  std::stable_sort(aims.begin(), aims.end(), [](const Attempt& a, const Attempt& b) {
    return a.total() / (200 + a.count) > b.total() / (200 + b.count);
  });
  const int patience = 2 * hops.stop_count() * hops.stop_count();
  for (const Attempt& aim : aims) {
    if (packer.work() >= start + work) break;
    if (beats(aim.total(), aim.count, best)) attempt(aim, patience, packer.work() + work / 8);
  }
  return best;
}

}  // namespace sennit::topo
