#include "collectives/gpu_model.h"

#include <algorithm>
#include <bit>

#include "collectives/cost.h"
#include "protocol/gpu/program.h"

namespace sennit::gpu {
namespace {

// These three are reasoned from the executor's design, not measured.
constexpr double kBlockGbps = 40;  // one batch of vectors in flight for 1.4 us
constexpr double kBeatUs = 0.3;
constexpr double kMessageUs = 0.03;

double microseconds(double bytes, double gbps) { return gbps > 0 ? bytes / gbps / 1e3 : 0; }

int passes_of(Collective collective) { return collective == Collective::kAllReduce ? 2 : 1; }

int tree_levels(const topo::Capacity& capacity) {
  return static_cast<int>(std::bit_width(static_cast<unsigned>(capacity.machines))) - 1;
}

// As the launch will cut it.
Cut cut_of(const Cost& cost, Algorithm algorithm, uint64_t bytes, const topo::Capacity& capacity) {
  const bool is_cut = cost.block_bytes < static_cast<double>(bytes);
  const uint64_t block = is_cut ? divide_up(bytes, cost.blocks * kCacheLine) * kCacheLine : bytes;
  Program program;
  program.parts = follows_rings(algorithm, capacity) ? std::min(capacity.ring_count, UINT8_MAX) : 1;
  return {program.part_bytes(block), static_cast<uint32_t>(program.parts * cost.channels),
          static_cast<uint32_t>(cost.widest_span)};
}

// The pattern in which the ranks send, and how much each sends in it.
struct Pattern {
  const topo::Rate* rate;
  double bytes;
};

Pattern pattern_of(const CallShape& shape, Algorithm algorithm, const Cost& cost, const topo::Capacity& capacity) {
  const double bytes = std::max(cost.bytes_sent, cost.bytes_received);
  if (algorithm == Algorithm::kRing) return {&capacity.rings, bytes};
  if (algorithm == Algorithm::kHalvingDoubling || is_point_to_point(shape.collective)) return {&capacity.shifts, bytes};
  // The trees' rate is of an all-reduce's data. A call with a root needs less, but still crosses each cut once.
  if (algorithm == Algorithm::kTree) {
    const double share = bytes / cost_of(algorithm, Collective::kAllReduce, capacity.ranks, 1).bytes_sent;
    const auto whole = static_cast<double>(shape.bytes);
    const bool is_cut_tighter = microseconds(whole, capacity.rings.gbps) > microseconds(share, capacity.trees.gbps);
    return is_cut_tighter ? Pattern{&capacity.rings, whole} : Pattern{&capacity.trees, share};
  }
  return {cost.is_pipeline ? &capacity.fan_out : &capacity.all_to_all, bytes};
}

Cost cost_on(const topo::Capacity& capacity, const CallShape& shape, Algorithm algorithm) {
  Cost cost = cost_of(algorithm, shape.collective, capacity.ranks, static_cast<double>(shape.bytes));
  if (algorithm == Algorithm::kTree && capacity.machines > 1) {
    cost.waits = passes_of(shape.collective) * (capacity.most_ranks_in_a_machine - 1 + tree_levels(capacity));
  }
  return cost;
}

double network_hops(Algorithm algorithm, Collective collective, int waits, const topo::Capacity& capacity) {
  if (capacity.machines == 1) return 0;
  if (algorithm == Algorithm::kRing) return static_cast<double>(waits) * capacity.machines / capacity.ranks;
  // Halving and doubling also cross over at the edge of a machine.
  return std::min(waits, passes_of(collective) * (tree_levels(capacity) + (algorithm == Algorithm::kTree ? 0 : 1)));
}

void load_links(const CallShape& shape, const Cost& cost, const topo::Capacity& capacity, Prediction& prediction) {
  const Algorithm algorithm = prediction.choice.algorithm;
  const bool is_ring = algorithm == Algorithm::kRing, is_packet = prediction.choice.protocol == Protocol::kPacket;
  Load& load = prediction.load;
  load.network_gbps = capacity.network.gbps;
  load.fences = is_packet ? 0 : 1;
  load.between = {capacity.network_medium, network_hops(algorithm, shape.collective, cost.waits, capacity)};
  load.inside = {inside_medium(algorithm, capacity), cost.waits - load.between.hops};
  if (capacity.ranks == 1 || (capacity.machines == 1 && load.inside.medium == topo::Medium::kSameGpu)) return;

  const Pattern pattern = pattern_of(shape, algorithm, cost, capacity);
  const double bytes = pattern.bytes * (is_packet ? 2 : 1);
  prediction.bottleneck = pattern.rate;
  if (capacity.machines == 1) {
    load.inside.busy_us = microseconds(bytes, pattern.rate->gbps);
    return;
  }
  // Only rings may be held back by links inside the machines.
  if (is_ring) load.inside.busy_us = microseconds(bytes, capacity.inside_rings.gbps);
  const bool is_held_inside = load.inside.busy_us > 0 && capacity.rings.gbps > 0.99 * capacity.inside_rings.gbps;
  if (is_held_inside) prediction.bottleneck = &capacity.network;
  load.between.busy_us = microseconds(bytes, prediction.bottleneck->gbps);
}

}  // namespace

std::optional<Prediction> predict(const CallShape& shape, const Choice& choice, const Agreed& agreed,
                                  const topo::Capacity& capacity) {
  const Cost cost = cost_on(capacity, shape, choice.algorithm);
  const Cut cut = cut_of(cost, choice.algorithm, shape.bytes, capacity);
  if (agreed.layout.packet_bytes / cut.widest_span < kVectorBytes) return std::nullopt;
  const Striping striping = choose_striping(shape, choice, cut, agreed);
  const uint32_t channels = striping.used_stripes * cut.width;
  Prediction prediction{{choice.algorithm, choice.protocol, striping.chunk_bytes, channels}, {}, {}, nullptr};
  load_links(shape, cost, capacity, prediction);

  Load& load = prediction.load;
  load.rounds = static_cast<double>(
      std::max<uint64_t>(1, divide_up(cut.part_bytes, uint64_t{striping.chunk_bytes} * striping.stripes)));
  load.is_pipeline = cost.is_pipeline;
  if (cost.is_pipeline) load.fill = (cost.waits - 1) / (load.rounds * cost.messages_sent);
  // The movers load and store about every byte that is sent, received or folded; a lender touches none of its loan.
  const double sent = lends_everything(shape, choice, agreed) ? 0 : cost.bytes_sent;
  const double on_links = (sent + cost.bytes_received) * (choice.protocol == Protocol::kPacket ? 2 : 1);
  const double moved = std::max(cost.block_bytes, (on_links + cost.bytes_folded) / 2);
  // Each block of a span is a beat. A hop's price includes one.
  const int beats = cost.widest_span == 1 ? cost.beats : 2 * passes_of(shape.collective) * (capacity.ranks - 1);
  const int further_beats = cost.is_pipeline ? beats : beats - cost.waits;
  const double round_us = further_beats * kBeatUs + std::max(cost.messages_sent, cost.messages_received) * kMessageUs;
  // Channels beyond the blocks at hand take turns.
  const double turns = std::max(1.0, static_cast<double>(channels) / agreed.channels);
  load.block_us = turns * (microseconds(moved / channels, kBlockGbps) + load.rounds * round_us);

  prediction.time = price(load);
  if (capacity.machines > 1 && load.inside.busy_us > 0 && !prediction.time.is_network_busiest) {
    prediction.bottleneck = &capacity.inside_rings;
  }
  return prediction;
}

}  // namespace sennit::gpu
