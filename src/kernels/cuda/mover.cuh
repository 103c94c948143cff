// The movers: destinations <- the fold of the sources. A thread loads a batch of vectors, folds it and stores the
// results.
#pragma once

#include "kernels/cuda/beat.cuh"
#include "kernels/cuda/partial_sums.cuh"
#include "kernels/cuda/patience.cuh"
#include "kernels/cuda/ragged.cuh"

namespace sennit::gpu {

// Vector `index` of any source, which is shaped like `first`. Its value is meaningless if the rank fails meanwhile.
SENNIT_DEVICE_COLD Vector load_patiently(Beat& beat, const Port& port, const Port& first, uint32_t index) {
  const uint32_t at = index * kVectorBytes, skew = first.skew;
  if (port.flag == 0) return load_ragged(port.address - skew + at, index == 0 ? skew : 0, skew + first.bytes - at);
  Packets packets;
  const auto have_arrived = [&] {
    packets = Packets::load(port.address, port.first_vector + index);
    return packets.have_arrived(port.flag);
  };
  if (!await(*beat.state, port.peer, beat.tag, have_arrived)) beat.is_spoilt = true;
  return packets.data();
}

SENNIT_DEVICE_COLD Vector fold_many_sources(Beat& beat, uint32_t index) {
  const auto load = [&](uint32_t source) { return load_patiently(beat, beat.port[source], beat.port[0], index); };
  Vector result;
  with_format(beat.type, [&](auto format) { result = fold_many<decltype(format)>(beat.folding, load); });
  return result;
}

// One thread's part in one of a beat's copies.
class Mover {
 public:
  SENNIT_DEVICE Mover(Beat& beat, uint32_t copy, uint32_t movers)
      : beat_(beat),
        sources_(&beat.port[copy]),
        first_destination_(beat.sources + copy),
        end_of_destinations_(beat.copies == 1 ? beat.ports : first_destination_ + 1),
        folding_(beat.folding),
        movers_(movers),
        shift_(folding_.mask_bits()),
        skew_(sources_->skew),
        end_(sources_->bytes == 0 ? 0 : skew_ + sources_->bytes),
        vectors_((end_ + kVectorBytes - 1) / kVectorBytes) {}

  SENNIT_DEVICE void run(uint32_t mover) {
    const uint32_t stride = movers_ * (kBatch >> shift_);
    const bool owns_tail = end_ % kVectorBytes != 0 && (vectors_ - 1) % movers_ == mover;
    for (first_ = mover; first_ < vectors_; first_ += stride) {
      const bool is_whole = (first_ != 0 || skew_ == 0) && !(owns_tail && first_ + stride >= vectors_);
      Batch batch{};
      if (folding_.sources > kBatch) {
        batch[0] = fold_many_sources(beat_, first_);
      } else {
        load(batch, is_whole);
        if (beat_.folds) with_format(beat_.type, [&](auto format) { fold<decltype(format)>(batch, folding_); });
      }
#pragma unroll 1
      for (uint32_t i = first_destination_; i < end_of_destinations_; ++i) store(batch, beat_.port[i], is_whole);
    }
  }

 private:
  SENNIT_DEVICE uint32_t index(uint32_t j) const { return first_ + (j >> shift_) * movers_; }

  // Calls `visit` with the entries of the batch that hold a source's vector, or else a result.
  template <class Visit>
  SENNIT_DEVICE void for_sources(const Visit& visit) const {
    const uint32_t sources = beat_.scales ? 1 : folding_.sources;
#pragma unroll
    for (uint32_t j = 0; j < kBatch; ++j) {
      if ((j & folding_.mask) < sources && index(j) < vectors_) visit(j, j & folding_.mask);
    }
  }
  template <class Visit>
  SENNIT_DEVICE void for_results(const Visit& visit) const {
#pragma unroll
    for (uint32_t j = 0; j < kBatch; ++j) {
      if (folding_.has_result(j) && index(j) < vectors_) visit(j);
    }
  }

  // They have nearly always arrived by now, so all are asked for at once. Returns a bit for each entry that had.
  SENNIT_DEVICE uint32_t load_arrived_packets(Batch& batch) const {
    Packets packets[kBatch]{};
    for_sources([&](uint32_t j, uint32_t source) {
      const Port& port = sources_[source];
      if (port.flag != 0) packets[j] = Packets::load(port.address, port.first_vector + index(j));
    });
    uint32_t loaded = 0;
    for_sources([&](uint32_t j, uint32_t source) {
      const uint32_t flag = sources_[source].flag;
      if (flag != 0 && packets[j].have_arrived(flag)) loaded |= 1U << j;
    });
#pragma unroll
    for (uint32_t j = 0; j < kBatch; ++j) batch[j] = packets[j].data();
    return loaded;
  }

  SENNIT_DEVICE void load(Batch& batch, bool is_whole) const {
    if (is_whole && beat_.has_aligned_sources) {
      for_sources([&](uint32_t j, uint32_t source) {
        batch[j] = load_vector(sources_[source].address - skew_ + index(j) * kVectorBytes);
      });
    } else {
      const uint32_t loaded = beat_.has_packet_sources ? load_arrived_packets(batch) : 0;
      for_sources([&](uint32_t j, uint32_t source) {
        if ((loaded >> j & 1) == 0) batch[j] = load_patiently(beat_, sources_[source], *sources_, index(j));
      });
    }
    if (!beat_.scales) return;
    const auto low = static_cast<uint32_t>(beat_.scalars), high = static_cast<uint32_t>(beat_.scalars >> 32);
#pragma unroll
    for (uint32_t j = 1; j < kBatch; j += 2) batch[j] = {{low, high, low, high}};
  }

  SENNIT_DEVICE void store(const Batch& batch, const Port& port, bool is_whole) const {
    if (port.address == 0) return;
    const uint32_t skew = skew_, flag = port.flag;
    const uint64_t start = port.address - skew;
    if (flag != 0) {
      const uint32_t first = port.first_vector;
      for_results([&](uint32_t j) { store_packets(start, first + index(j), batch[j], flag); });
    } else if (is_whole && start % kVectorBytes == 0) {
      for_results([&](uint32_t j) { store_vector(start + index(j) * kVectorBytes, batch[j]); });
    } else {
      for_results([&](uint32_t j) {
        const uint32_t at = index(j) * kVectorBytes;
        store_ragged(start + at, at == 0 ? skew : 0, end_ - at, batch[j]);
      });
    }
  }

  Beat& beat_;
  const Port* const sources_;
  const uint32_t first_destination_;
  const uint32_t end_of_destinations_;
  const Folding folding_;
  const uint32_t movers_;
  const uint32_t shift_;
  const uint32_t skew_;
  const uint32_t end_;
  const uint32_t vectors_;
  uint32_t first_ = 0;
};

// Whole warps are dealt out over the copies.
SENNIT_DEVICE void move(Beat& beat, uint32_t mover, uint32_t movers) {
  const uint32_t copies = beat.copies, warps = movers / kWarpThreads;
  if (copies == 0) return;
  if (beat.partials.any()) return fold_partial_sums(beat, mover, movers);
  const uint32_t team_threads = (copies == 1 ? warps : copies >= warps ? 1 : warps / copies) * kWarpThreads;
  const uint32_t team = copies == 1 ? 0 : mover / team_threads;
#pragma unroll 1
  for (uint32_t copy = team; copy < copies; copy += warps) {
    // A loan has nothing to move.
    if (copies == 1 || beat.port[beat.sources + copy].address != 0) {
      Mover(beat, copy, team_threads).run(mover - team * team_threads);
    }
  }
}

}  // namespace sennit::gpu
