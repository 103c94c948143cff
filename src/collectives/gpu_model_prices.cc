#include "collectives/gpu_model_prices.h"

#include <algorithm>
#include <cmath>

#include "protocol/operand.h"

namespace sennit::gpu {
namespace {

// Two things that overlap, but not perfectly: 19% more than either if they are equal, 1.5% if one takes half as long.
double overlapped(double a, double b) { return std::sqrt(std::sqrt(a * a * a * a + b * b * b * b)); }

}  // namespace

const LinkPrices& Prices::of(topo::Medium medium) const {
  using enum topo::Medium;
  if (medium == kSameGpu || medium == kNvlink) return nvlink;
  if (medium == kOtherRdma) return other_rdma;
  return medium == kRdma ? rdma : medium == kTcp ? tcp : pcie;
}

Time price(const Load& load, const Prices& prices) {
  const LinkPrices &inside = prices.of(load.inside.medium), &between = prices.of(load.between.medium);
  const double inside_hop = inside.hop_us + load.fences * inside.fence_us;
  const double network_hop = between.hop_us + load.fences * between.fence_us;
  const double path = load.inside.hops * inside_hop + load.between.hops * network_hop;
  // A pipeline stalls only for room, which returns after a round trip.
  const double for_room = 2 * (load.between.hops > 0 ? network_hop : inside_hop) / kLinkDepth;
  const double stalls = (load.rounds - 1) * (load.is_pipeline ? for_room : path);

  const double inside_busy = load.inside.busy_us / inside.efficiency;
  const double by_cpus = load.between.medium == topo::Medium::kTcp ? load.network_gbps / prices.tcp_gbps : 0;
  const double network_busy = load.between.busy_us * std::max(1 / between.efficiency, by_cpus);
  const double link = std::max(inside_busy, network_busy), block = load.block_us + stalls;
  // While one block waits, the others use the link.
  const double running = overlapped(link, block);
  const double start = prices.launch_us + path + prices.ramp * std::sqrt(path * link) + running * load.fill;
  const Limit limit = start > running ? Limit::kLatency : link >= block ? Limit::kLink : Limit::kBlocks;
  return {start + running, limit, network_busy > inside_busy};
}

}  // namespace sennit::gpu
