#include "selection/model/nccl.h"

#include <cmath>

namespace sennit::gpu::published {
namespace {

double microseconds_at(const topo::Rate& rate, double bytes) { return rate.gbps > 0 ? bytes / rate.gbps / 1e3 : 0; }

// NCCL's trees join machines, and each machine is a chain. All NICs carry both trees, up and down.
Load over_chains(Load tree, double bytes, const topo::Capacity& capacity) {
  const double chain = capacity.most_ranks_in_a_machine;
  tree.inside = {capacity.ring_medium, 2 * (chain - 1),
                 microseconds_at(capacity.inside_rings, 2 * bytes * (chain - 1) / chain)};
  tree.between.hops = 2 * std::floor(std::log2(capacity.machines));
  tree.between.busy_us = microseconds_at(capacity.network, 2 * bytes);
  tree.fill = (tree.inside.hops + tree.between.hops - 1) / (4 * tree.rounds);
  return tree;
}

// Each GPU sends the buffer to the switch once, and its share of the sum once more. Machines exchange only sums.
Load in_switch(Load tree, double bytes, const topo::Capacity& capacity) {
  tree.inside.hops = 4;
  tree.block_us /= 3;  // the threads neither pass data on nor fold it
  tree.inside.busy_us = microseconds_at(capacity.inside_rings, bytes * (1 + 1.0 / capacity.most_ranks_in_a_machine));
  if (capacity.machines == 2) tree.between.busy_us /= 2;
  tree.fill = (tree.inside.hops + tree.between.hops - 1) / (4 * tree.rounds);
  return tree;
}

// Its search finds a ring for about each 24 GB/s, and then doubles them.
uint32_t channels_of_nccl(const topo::Capacity& capacity) {
  return std::min(2 * static_cast<uint32_t>(std::ceil(capacity.rings.gbps / 24)), kNetworkLayout.collective_channels);
}

// LL128: a flag in each 128 bytes. NCCL puts its latency between the other two protocols'.
Load with_line_flags(Load staged) {
  staged.fences = 0.4;
  staged.inside.busy_us *= 128.0 / 120;
  staged.between.busy_us *= 128.0 / 120;
  return staged;
}

}  // namespace

std::vector<NcclWay> ways_of_nccl(const Hardware& hardware, Collective collective, uint64_t bytes) {
  const topo::Capacity& capacity = hardware.capacity;
  const bool is_one_array = collective == Collective::kAllReduce || collective == Collective::kBroadcast;
  const CallShape shape{.collective = collective, .bytes = is_one_array ? bytes : bytes / capacity.ranks};
  const Agreed agreed{capacity.ranks, kNetworkLayout, channels_of_nccl(capacity), false, {}, {}};
  const auto load_of = [&](const Choice& choice) { return predict(shape, choice, agreed, capacity).value().load; };
  if (collective == Collective::kAllToAll) return {{load_of({Algorithm::kOneShot, Protocol::kStaged})}};

  std::vector<NcclWay> ways;
  for (const Protocol protocol : {Protocol::kPacket, Protocol::kStaged}) {
    const auto add = [&](const Load& load) {
      ways.push_back({load});
      if (protocol == Protocol::kStaged && hardware.has_line_flags) ways.push_back({with_line_flags(load)});
    };
    add(load_of({Algorithm::kRing, protocol}));
    if (collective != Collective::kAllReduce) continue;
    for (const uint32_t chunk : {32U << 10, 256U << 10, 1024U << 10}) {
      const auto on_wire = static_cast<double>(protocol == Protocol::kPacket ? 2 * bytes : bytes);
      const Load tree = over_chains(load_of({Algorithm::kTree, protocol, chunk}), on_wire, capacity);
      add(tree);
      if (protocol == Protocol::kPacket) break;
      if (hardware.reduces_in_switch) ways.push_back({in_switch(tree, on_wire, capacity), true});
    }
  }
  return ways;
}

}  // namespace sennit::gpu::published
