// Every ring leaves every set of stops, so wires that cover all hops out of a set bound all rings together.
#include <algorithm>
#include <limits>
#include <numeric>
#include <set>
#include <utility>

#include "topology/search/hops.h"

namespace sennit::topo {
namespace {

using StopSet = std::vector<bool>;

// Up to here every set is tried.
constexpr int kFewStops = 8;
// Hops and wires looked at, after which the cuts found so far stand. Fewer cuts only loosen the bound.
constexpr int64_t kCutWork = 1'000'000;

Speed cut_speed(const Cut& cut, std::span<const Speed> room) {
  Speed sum = 0;
  for (const WireUse use : cut) sum += (room[use.wire] + use.cost - 1) / use.cost;
  return sum;
}

// The groups that the widest hops hold together, as ever narrower ones join them: NVLink islands, boards, sockets.
void add_clusters(const Hops& hops, std::set<StopSet>& sets) {
  std::vector<std::pair<Speed, int>> widths;
  for (int hop = 0; hop < std::ssize(hops.all); ++hop) {
    Speed width = std::numeric_limits<Speed>::max();
    for (const WireUse use : hops.uses_of(hop)) width = std::min(width, hops.room[use.wire]);
    if (hops.all[hop].from < hops.all[hop].to && hops.all[hop].rail < 0) widths.emplace_back(-width, hop);
  }
  std::stable_sort(widths.begin(), widths.end(), [&](auto a, auto b) {
    return std::pair(hops.all[a.second].distance, a.first) < std::pair(hops.all[b.second].distance, b.first);
  });
  std::vector<int> group(hops.stop_count());
  std::iota(group.begin(), group.end(), 0);
  for (const auto& [width, hop] : widths) {
    const int kept = group[hops.all[hop].from], merged = group[hops.all[hop].to];
    if (kept == merged) continue;
    std::replace(group.begin(), group.end(), merged, kept);
    StopSet set(group.size());
    for (size_t stop = 0; stop < group.size(); ++stop) set[stop] = group[stop] == kept;
    sets.insert(std::move(set));
  }
}

// A set's complement is not listed.
std::vector<StopSet> promising_sets(const Hops& hops) {
  const int count = hops.stop_count();
  std::vector<StopSet> sets;
  if (count <= kFewStops) {
    for (unsigned mask = 1; mask < 1U << (count - 1); ++mask) {
      StopSet& set = sets.emplace_back(count);
      for (int stop = 0; stop < count; ++stop) set[stop] = mask >> stop & 1;
    }
    return sets;
  }
  for (int stop = 0; stop < count; ++stop) sets.emplace_back(count)[stop] = true;
  std::set<StopSet> groups;
  add_clusters(hops, groups);
  sets.insert(sets.end(), groups.begin(), groups.end());
  const auto size = [](const StopSet& set) { return std::count(set.begin(), set.end(), true); };
  std::erase_if(sets, [&](const StopSet& set) { return size(set) == count; });
  std::stable_sort(sets.begin() + count, sets.end(), [&](auto& a, auto& b) { return size(a) > size(b); });
  return sets;
}

class CutFinder {
 public:
  explicit CutFinder(const Hops& hops)
      : hops_(hops),
        is_open_(hops.all.size()),
        users_(hops.wires.size()),
        open_users_(hops.wires.size()),
        costs_(hops.wires.size()) {}

  bool is_spent() const { return work_ > kCutWork + 8 * std::ssize(hops_.all); }

  // Covers the hops out of the set, or into it, greedily: by the wire that has the least room for each hop on it.
  // A wire that covers them all is a cut by itself. A ring comes back to the port at which it entered, so each port
  // may also count as a stop of its own: with `splits_ports` it is on the side of its nearest GPU.
  void cover(const StopSet& set, bool is_outward, bool splits_ports, std::vector<Cut>& cuts) {
    int open = collect(set, is_outward, splits_ports);
    for (const int wire : wires_) {
      if (open_users_[wire] == open) cuts.push_back({{wire, costs_[wire]}});
    }
    Cut cut;
    while (open > 0) {
      const int best = *std::min_element(wires_.begin(), wires_.end(), [&](int a, int b) {
        return hops_.room[a] * open_users_[b] < hops_.room[b] * open_users_[a];
      });
      cut.push_back({best, costs_[best]});
      work_ += std::ssize(wires_);
      open -= open_users_[best];
      for (const int hop : users_[best]) {
        if (!std::exchange(is_open_[hop], false)) continue;
        for (const WireUse use : hops_.uses_of(hop)) --open_users_[use.wire];
      }
    }
    if (cut.size() > 1) cuts.push_back(std::move(cut));
  }

 private:
  // Opens the hops that cross, and counts them.
  int collect(const StopSet& set, bool is_outward, bool splits_ports) {
    const auto holds = [&](int stop, int rail) {
      return set[stop == 0 && splits_ports ? hops_.first_doors[rail] : stop];
    };
    for (const int wire : wires_) users_[wire].clear();
    wires_.clear();
    int count = 0;
    for (int stop = 0; stop < hops_.stop_count(); ++stop) {
      if (!set[stop] && !(stop == 0 && splits_ports)) continue;
      for (const int hop : is_outward ? hops_.out[stop] : hops_.in[stop]) {
        ++work_;
        const Hop& self = hops_.all[hop];
        if (!holds(stop, self.rail) || holds(is_outward ? self.to : self.from, self.rail)) continue;
        is_open_[hop] = true;
        ++count;
        for (const WireUse use : hops_.uses_of(hop)) {
          if (open_users_[use.wire]++ == 0) costs_[wires_.emplace_back(use.wire)] = use.cost;
          costs_[use.wire] = std::min(costs_[use.wire], use.cost);
          users_[use.wire].push_back(hop);
        }
      }
    }
    return count;
  }

  const Hops& hops_;
  std::vector<char> is_open_;            // each hop: it crosses, and is not covered yet
  std::vector<int> wires_;               // that the crossing hops use
  std::vector<std::vector<int>> users_;  // of each wire, those hops
  std::vector<int> open_users_;
  std::vector<int> costs_;  // the least to any of them
  int64_t work_ = 0;
};

}  // namespace

std::vector<Cut> find_cuts(const Hops& hops) {
  std::vector<Cut> cuts;
  CutFinder finder(hops);
  const bool spans_machines = !hops.ports.empty();
  for (const StopSet& set : promising_sets(hops)) {
    finder.cover(set, true, false, cuts);
    // Inside a machine the way back is a mirror image.
    if (spans_machines) finder.cover(set, false, false, cuts);
    const auto gpus = std::count(set.begin() + 1, set.end(), true);
    if (spans_machines && !set[0] && gpus > 1 && gpus < hops.stop_count() - 1) {
      for (const bool is_outward : {true, false}) finder.cover(set, is_outward, true, cuts);
    }
    if (finder.is_spent()) break;
  }
  return cuts;
}

Speed cut_bound(std::span<const Cut> cuts, std::span<const Speed> room) {
  Speed least = std::numeric_limits<Speed>::max();
  for (const Cut& cut : cuts) least = std::min(least, cut_speed(cut, room));
  return least;
}

int64_t most_tours(std::span<const Cut> cuts, std::span<const Speed> room, Speed rate) {
  int64_t least = std::numeric_limits<int64_t>::max();
  for (const Cut& cut : cuts) {
    int64_t count = 0;
    for (size_t at = 0; at < cut.size() && count < least; ++at) count += room[cut[at].wire] / (cut[at].cost * rate);
    least = std::min(least, count);
    if (least == 0) break;
  }
  return least;
}

}  // namespace sennit::topo
