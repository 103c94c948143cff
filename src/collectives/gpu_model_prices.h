// What waits and bytes cost on GPUs. docs/cost-model.md has the formula, the fit and its errors.
#pragma once

#include "topology/capacity.h"

namespace sennit::gpu {

struct LinkPrices {
  double hop_us;      // of a packet
  double fence_us;    // that any other message adds
  double efficiency;  // the share of the topology's rate that long calls reach
};

struct Prices {
  double launch_us;
  double ramp;            // how slowly calls of middle sizes approach a link's rate
  LinkPrices nvlink;      // also within one GPU
  LinkPrices pcie;        // with peer access or through host memory
  LinkPrices rdma;        // InfiniBand or RoCE
  LinkPrices other_rdma;  // a cloud's own, as EFA
  LinkPrices tcp;
  double tcp_gbps;  // the most that a machine's CPUs put through sockets

  const LinkPrices& of(topo::Medium medium) const;
};

// Fitted to published timings of NCCL. The test PublishedTimings repeats the fit, and prints new values.
inline constexpr Prices kFittedPrices{
    8.84, 1.72, {1.24, 2.33, 1}, {1.08, 4.7, 1}, {6.25, 9, 1}, {21.5, 18, 0.897}, {11.8, 19.1, 0.8}, 3.43};

// What a call asks of one kind of link.
struct Leg {
  topo::Medium medium{};
  double hops = 0;     // on the longest path of a round
  double busy_us = 0;  // of the busiest link, at the topology's rate
};

struct Load {
  Leg inside;               // of machines
  Leg between;              // them
  double network_gbps = 0;  // of a whole machine
  double fences = 0;        // for each hop
  double rounds = 1;
  bool is_pipeline = false;
  double fill = 0;      // the time that a pipeline takes to fill, as a share of the time that it runs
  double block_us = 0;  // that a block of threads works
};

enum class Limit : uint8_t { kLatency, kLink, kBlocks };
inline constexpr const char* kLimitNames[] = {"latency", "link", "blocks"};

struct Time {
  double us;
  Limit limit;  // what takes most of it
  bool is_network_busiest;
};
Time price(const Load& load, const Prices& prices = kFittedPrices);

}  // namespace sennit::gpu
