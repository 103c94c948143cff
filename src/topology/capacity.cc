// Each pattern of traffic becomes flows through one island of each shape, and the slowest shape sets its rate.
#include <algorithm>
#include <map>
#include <set>

#include "topology/islands.h"
#include "topology/rank_graph.h"

namespace sennit::topo {
namespace {

// How many tree edges to other islands end at the head of an island's chain and at the next rank, in both trees.
using OuterEdges = std::pair<int, int>;

Medium medium_of(const Path& path) {
  if (path.distance == Distance::kSelf) return Medium::kSameGpu;
  if (path.distance == Distance::kNvlink) return Medium::kNvlink;
  return path.is_staged ? Medium::kHostMemory : Medium::kPcie;
}

Medium medium_of(const Port& port) {
  if (!has_rdma(port)) return Medium::kTcp;
  return port.layer == LinkLayer::kOtherRdma ? Medium::kOtherRdma : Medium::kRdma;
}

class Patterns {
 public:
  Patterns(const IslandShape& shape, const Routes& routes, Capacity& capacity)
      : shape_(shape), routes_(routes), capacity_(capacity), size_(static_cast<int>(shape.gpus.size())) {
    for (const int gpu : shape.gpus) ++ranks_on_[gpu];
  }

  void measure_pairs() {
    Path slowest;
    const auto consider = [&](Path path) {
      if (path.gbps > 0 && (slowest.gbps == 0 || path.gbps < slowest.gbps)) slowest = std::move(path);
    };
    for (const auto& [from, count] : ranks_on_) {
      const int sm = routes_.machine().nodes[from].gpu.sm;
      if (sm > 0 && (capacity_.sm == 0 || sm < capacity_.sm)) capacity_.sm = sm;
      for (auto to = ranks_on_.upper_bound(from); to != ranks_on_.end(); ++to) {
        Path path = routes_.path(from, to->first);
        capacity_.pair_medium = std::max(capacity_.pair_medium, medium_of(path));
        consider(std::move(path));
      }
      if (capacity_.machines > 1) consider(routes_.path(from, routes_.nearest_port(from)));
    }
    limit(capacity_.one_pair, routes_.bottleneck(slowest));
  }

  void measure_rings(int most_rings) {
    const auto& nodes = routes_.machine().nodes;
    for (const Ring& ring : shape_.rings) {
      for (const Flow& flow : ring_flows(shape_.gpus, ring)) {
        const Path path = routes_.path(flow.from, flow.to, flow.port);
        if (flow.port < 0) {
          capacity_.ring_medium = std::max(capacity_.ring_medium, medium_of(path));
          continue;
        }
        if (path.is_staged) capacity_.uses_gpu_direct = false;
        const Port& port = nodes[ring.entry.node].ports[ring.entry.port];
        capacity_.network_medium = std::max(capacity_.network_medium, medium_of(port));
      }
    }
    if (capacity_.machines == 1) return;
    limit_to(capacity_.inside_rings, equal_rings(routes_, shape_.gpus, Span::kOneMachine, most_rings).total);
  }

  void measure_exchanges() {
    if (capacity_.ranks == 1) return;
    const double share = 1.0 / (capacity_.ranks - 1), outside = (capacity_.ranks - size_) * share;
    std::vector<Flow> all;
    for (const auto& [from, senders] : ranks_on_) {
      std::vector<Flow> own;
      for (const auto& [to, receivers] : ranks_on_) {
        if (to == from) continue;
        own.push_back({from, to, receivers * share});
        all.push_back({from, to, receivers * share * senders});
      }
      add_network(from, outside, own);
      add_network(from, outside * senders, all);
      limit(capacity_.fan_out, routes_.sustain(own));
    }
    limit(capacity_.all_to_all, routes_.sustain(all));
  }

  void measure_shifts() {
    for (int distance = 1; distance < size_; distance *= 2) {
      std::vector<Flow> flows;
      for (int at = 0; at < size_; ++at) {
        if ((at ^ distance) < size_) flows.push_back({gpu_at(0, at), gpu_at(0, at ^ distance)});
      }
      limit(capacity_.shifts, routes_.sustain(flows));
    }
    if (capacity_.machines == 1) return;
    std::vector<Flow> flows;
    for (const auto& [gpu, count] : ranks_on_) add_network(gpu, count, flows);
    Rate rate = routes_.sustain(flows);
    limit(capacity_.shifts, rate);
    // A GPU that is far from every port holds the others back only if it must send its share itself.
    rate.gbps = std::max(rate.gbps * size_, shape_.rings[0].gbps * capacity_.ring_count);
    limit(capacity_.network, rate);
  }

  void measure_inner_trees() {
    std::vector<Flow> flows;
    for (const int tree : {0, 1}) {
      for (int at = 0; at < size_; ++at) {
        const int parent = double_tree_node(size_, tree, at).parent;
        if (parent != kNobody) add_both_ways({gpu_at(0, at), gpu_at(0, parent), 0.5}, flows);
      }
    }
    limit(capacity_.trees, routes_.sustain(flows));
  }

  void measure_outer_trees(OuterEdges edges) {
    const double share = 1.0 / capacity_.ring_count;
    std::vector<Flow> flows;
    for (int number = 0; number < capacity_.ring_count; ++number) {
      for (int at = 1; at < size_; ++at) add_both_ways({gpu_at(number, at - 1), gpu_at(number, at), share}, flows);
      const PortId port = shape_.rings[number].entry;
      const int head = gpu_at(number, 0);
      int second = gpu_at(number, std::min(1, size_ - 1));
      if (routes_.path(second, port).is_staged && routes_.path(second, head).distance == Distance::kNvlink) {
        add_both_ways({second, head, edges.second * share / 2}, flows);
        second = head;
      }
      add_both_ways({head, port.node, edges.first * share / 2, port.port}, flows);
      add_both_ways({second, port.node, edges.second * share / 2, port.port}, flows);
    }
    limit(capacity_.trees, routes_.sustain(flows));
  }

 private:
  int gpu_at(int ring, int position) const { return shape_.gpus[shape_.rings[ring].order[position]]; }

  static void add_both_ways(const Flow& flow, std::vector<Flow>& flows) {
    flows.push_back(flow);
    flows.push_back({flow.to, flow.from, flow.weight, flow.port});
  }

  void add_network(int gpu, double weight, std::vector<Flow>& flows) const {
    const auto& ports = routes_.near_ports(gpu);
    const auto count = static_cast<double>(ports.size());
    for (const PortId port : ports) add_both_ways({gpu, port.node, weight / count, port.port}, flows);
  }

  void limit(Rate& rate, Rate own) const {
    if (shape_.has_assumed_port) own.bottleneck += kAssumedPortNote;
    limit_to(rate, std::move(own));
  }

  const IslandShape& shape_;
  const Routes& routes_;
  Capacity& capacity_;
  int size_;
  std::map<int, int> ranks_on_;  // each GPU
};

std::vector<std::set<OuterEdges>> outer_edges_by_shape(const Islands& islands) {
  std::vector<std::set<OuterEdges>> found(islands.shapes.size());
  const int count = static_cast<int>(islands.all.size());
  for (int island = 0; island < count; ++island) {
    OuterEdges edges;
    for (const int tree : {0, 1}) {
      const TreeNode node = double_tree_node(count, tree, island);
      edges.first += (node.parent != kNobody) + (node.children[0] != kNobody);
      edges.second += node.children[1] != kNobody;
    }
    found[islands.all[island].shape].insert(edges);
  }
  return found;
}

}  // namespace

Capacity measure_capacity(const Islands& islands, std::span<const Routes> routes, const Rate& rings, int most_rings) {
  Capacity capacity;
  capacity.ranks = static_cast<int>(islands.addresses.size());
  capacity.machines = static_cast<int>(islands.all.size());
  capacity.ring_count = static_cast<int>(islands.shapes[0].rings.size());
  capacity.rings = rings;
  capacity.uses_gpu_direct = capacity.machines > 1;
  if (capacity.machines == 1) capacity.inside_rings = rings;
  const auto outer_edges = outer_edges_by_shape(islands);
  for (size_t at = 0; at < islands.shapes.size(); ++at) {
    const IslandShape& shape = islands.shapes[at];
    capacity.most_ranks_in_a_machine = std::max(capacity.most_ranks_in_a_machine, static_cast<int>(shape.gpus.size()));
    Patterns patterns(shape, routes[at], capacity);
    patterns.measure_pairs();
    patterns.measure_rings(most_rings);
    patterns.measure_exchanges();
    patterns.measure_shifts();
    if (capacity.machines == 1) {
      patterns.measure_inner_trees();
    } else {
      for (const OuterEdges& edges : outer_edges[at]) patterns.measure_outer_trees(edges);
    }
  }
  return capacity;
}

}  // namespace sennit::topo
