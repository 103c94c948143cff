// The one-shot and two-shot all-reduce for the sizes of inference, where the executor's look-ups would be most of the
// time. They send the executor's very messages, so ranks need not agree on which kernel they use. Each thread moves one
// vector, and polls its packets while the block's first warp checks the headers.
#include "kernels/cuda/fold.cuh"
#include "kernels/cuda/kernels.h"
#include "kernels/cuda/link.cuh"
#include "kernels/cuda/patience.cuh"
#include "kernels/cuda/ragged.cuh"

namespace sennit::gpu {

struct PacketSlot {
  uint64_t address;
  uint32_t flag;
};

// Written by the first warp before the first barrier.
template <int kShots>
struct SmallLinks {
  PacketSlot out[kShots][kBatch];
  PacketSlot in[kShots][kBatch];
  bool is_open[kBatch];
};

// What one block of threads does for one rank.
template <int kShots>
class Stripe {
 public:
  SENNIT_DEVICE explicit Stripe(const SmallAllReduce& call)
      : call(call), member(call.members[blockIdx.y]), state(*member.state), offset_(blockIdx.x * call.chunk_bytes) {}

  // Which block the message of each shot holds.
  SENNIT_DEVICE uint32_t block_between(int shot, uint32_t sender, uint32_t receiver) const {
    return kShots == 1 ? 0 : shot == 0 ? receiver : sender;
  }
  SENNIT_DEVICE uint32_t start(uint32_t block) const { return block * call.block_bytes + offset_; }
  SENNIT_DEVICE uint32_t block_bytes(uint32_t block) const {
    return std::min(call.block_bytes, call.bytes - std::min(call.bytes, block * call.block_bytes));
  }
  SENNIT_DEVICE uint32_t chunk_bytes(uint32_t block) const {
    return std::min(call.chunk_bytes, block_bytes(block) - std::min(block_bytes(block), offset_));
  }
  SENNIT_DEVICE bool has_message(uint32_t block) const { return offset_ == 0 || chunk_bytes(block) != 0; }
  SENNIT_DEVICE uint64_t signature(uint32_t block) const { return call.signature + block_bytes(block); }

  SENNIT_DEVICE bool all_open(const SmallLinks<kShots>& links) const {
    bool open = true;
#pragma unroll
    for (const bool link_is_open : links.is_open) open &= link_is_open;
    return open;
  }

  const SmallAllReduce& call;
  const SmallAllReduce::Member& member;
  RankState& state;

 private:
  const uint32_t offset_;
};

// A thread of the first warp tends the link to one peer.
template <int kShots>
SENNIT_DEVICE void tend_link(const Stripe<kShots>& stripe, SmallLinks<kShots>& links) {
  const SmallAllReduce& call = stripe.call;
  RankState& state = stripe.state;
  const uint32_t peer = threadIdx.x, rank = stripe.member.rank;
  const bool has_peer = peer < call.size && peer != rank;
  Way out[kShots + 1]{}, in[kShots + 1]{};
  bool is_open = !has_peer || !is_set(state.failed);
  if (has_peer) {
    out[0] = Way::to(state, blockIdx.x, peer);
    in[0] = Way::from(state, blockIdx.x, peer);
#pragma unroll
    for (int shot = 0; shot < kShots; ++shot) {
      const uint32_t sent = stripe.block_between(shot, rank, peer), received = stripe.block_between(shot, peer, rank);
      links.out[shot][peer] = {out[shot].packets(call.layout), out[shot].packet_flag(stripe.signature(sent))};
      links.in[shot][peer] = {in[shot].packets(call.layout), in[shot].packet_flag(stripe.signature(received))};
      out[shot + 1] = out[shot];
      in[shot + 1] = in[shot];
      if (stripe.has_message(received)) in[shot + 1].step = in[shot].next_step();
      if (!stripe.has_message(sent)) continue;
      out[shot + 1].step = out[shot].next_step();
      is_open = is_open && await(state, peer, call.tag, [&] { return out[shot].has_room(true); });
    }
    state.steps[blockIdx.x][peer] = {out[kShots].step, in[kShots].step};
  }
  if (peer < kBatch) links.is_open[peer] = is_open;
  sync_block();
  if (!stripe.all_open(links)) return;

#pragma unroll
  for (int shot = 0; shot < kShots; ++shot) {
    // An executor that sees the header stops to wait for the packets, so they must depend on no other peer by now.
    const uint32_t sent = stripe.block_between(shot, rank, peer), received = stripe.block_between(shot, peer, rank);
    if (has_peer && stripe.has_message(sent)) {
      out[shot].announce(out[shot].header(stripe.signature(sent), Kind::kPacket, 0));
    }
    const bool receives = has_peer && stripe.has_message(received);
    uint64_t header = 0;
    if (receives && await(state, peer, call.tag, [&] { return in[shot].has_arrived(header, true); })) {
      if (const int64_t excess = signature_excess(header, stripe.signature(received))) {
        report_mismatch(state, peer, call.tag, excess, stripe.block_bytes(received));
      }
    }
    sync_block();
    Release release;
    release.add_receive(receives, in[shot], true, call.layout);
    release.fence();
    if (receives) in[shot].hand_back();
  }
}

template <class Format, int kShots>
class SmallMover {
 public:
  SENNIT_DEVICE SmallMover(const Stripe<kShots>& stripe, const SmallLinks<kShots>& links)
      : stripe_(stripe), links_(links), rank_(stripe.member.rank), vector_(threadIdx.x - kWarpThreads) {}

  SENNIT_DEVICE void run() {
    const uint32_t own = stripe_.block_between(0, rank_, rank_);
    Batch batch{};
    const Vector input = has_vector(own) ? load_input(own) : Vector{};
    for_peers(0, true, [&](uint32_t peer, uint32_t block) { batch[peer] = kShots == 1 ? input : load_input(block); });
    sync_block();
    if (!stripe_.all_open(links_)) return;
    for_peers(0, true, [&](uint32_t peer, uint32_t) { send(0, peer, batch[peer]); });

    if (has_vector(own) && receive(0, batch)) {
#pragma unroll
      for (uint32_t j = 0; j < kBatch; ++j) batch[j] = j == rank_ ? input : batch[j];
      fold<Format>(batch, {stripe_.call.size, kBatch - 1, stripe_.call.divisor, Op::kSum, false});
      if constexpr (kShots == 2) for_peers(1, true, [&](uint32_t peer, uint32_t) { send(1, peer, batch[0]); });
      store_output(own, batch[0]);
    }
    sync_block();
    if constexpr (kShots == 2) {
      if (receive(1, batch))
        for_peers(1, false, [&](uint32_t peer, uint32_t block) { store_output(block, batch[peer]); });
      sync_block();
    }
  }

 private:
  SENNIT_DEVICE uint32_t at() const { return vector_ * kVectorBytes; }
  SENNIT_DEVICE bool has_vector(uint32_t block) const { return at() < stripe_.chunk_bytes(block); }

  // Visits the peers whose message, to or from this rank, holds this thread's vector.
  template <class Visit>
  SENNIT_DEVICE void for_peers(int shot, bool outgoing, const Visit& visit) const {
#pragma unroll
    for (uint32_t peer = 0; peer < kBatch; ++peer) {
      const uint32_t block =
          outgoing ? stripe_.block_between(shot, rank_, peer) : stripe_.block_between(shot, peer, rank_);
      if (peer < stripe_.call.size && peer != rank_ && has_vector(block)) visit(peer, block);
    }
  }

  SENNIT_DEVICE Vector load_input(uint32_t block) const {
    const uint64_t address = stripe_.member.input + stripe_.start(block) + at();
    const uint32_t end = stripe_.chunk_bytes(block) - at();
    return misalignment(address, 0, end) == 0 ? load_vector(address) : load_ragged(address, 0, end);
  }
  SENNIT_DEVICE void store_output(uint32_t block, const Vector& v) const {
    const uint64_t address = stripe_.member.output + stripe_.start(block) + at();
    const uint32_t end = stripe_.chunk_bytes(block) - at();
    return misalignment(address, 0, end) == 0 ? store_vector(address, v) : store_ragged(address, 0, end, v);
  }

  SENNIT_DEVICE void send(int shot, uint32_t peer, const Vector& v) const {
    store_packets(links_.out[shot][peer].address, vector_, v, links_.out[shot][peer].flag);
  }
  // False if the rank fails first.
  SENNIT_DEVICE bool receive(int shot, Batch& batch) const {
    uint32_t late = 0;
    return await(stripe_.state, late, stripe_.call.tag, [&] {
      Packets packets[kBatch]{};
      // An entry that awaits nothing has the flag 0, as its packets do. Comparing all alike lets the loads overlap.
      uint32_t flags[kBatch]{};
      for_peers(shot, false, [&](uint32_t peer, uint32_t) {
        packets[peer] = Packets::load(links_.in[shot][peer].address, vector_);
        flags[peer] = links_.in[shot][peer].flag;
      });
      bool has_all = true;
#pragma unroll
      for (uint32_t peer = 0; peer < kBatch; ++peer) {
        batch[peer] = packets[peer].data();
        if (packets[peer].have_arrived(flags[peer])) continue;
        has_all = false;
        late = peer;
      }
      return has_all;
    });
  }

  const Stripe<kShots>& stripe_;
  const SmallLinks<kShots>& links_;
  const uint32_t rank_;
  const uint32_t vector_;
};

template <class Format, int kShots>
__global__ __launch_bounds__(kMostThreads, 1) void small_all_reduce(const __grid_constant__ SmallAllReduce call) {
  __shared__ SmallLinks<kShots> links;
  const Stripe<kShots> stripe(call);
  if (threadIdx.x < kWarpThreads) return tend_link(stripe, links);
  SmallMover<Format, kShots>(stripe, links).run();
}

const void* small_all_reduce_kernel(Kernel kernel) {
  void (*const kernels[])(SmallAllReduce) = {small_all_reduce<Float32, 1>,  small_all_reduce<Float16, 1>,
                                             small_all_reduce<Bfloat16, 1>, small_all_reduce<Float32, 2>,
                                             small_all_reduce<Float16, 2>,  small_all_reduce<Bfloat16, 2>};
  return reinterpret_cast<const void*>(kernels[static_cast<int>(kernel) - static_cast<int>(Kernel::kOneShotFloat32)]);
}

}  // namespace sennit::gpu
