// The movers: destinations <- the fold of the sources. A thread loads a batch of vectors, folds it and stores the
// results.
#pragma once

#include "kernels/cuda/beat.cuh"
#include "kernels/cuda/patience.cuh"
#include "kernels/cuda/ragged.cuh"

namespace sennit::gpu {

// Vector `index` of a source that is not in packets.
SENNIT_DEVICE Vector load_plain(const Beat& beat, const Port& port, uint32_t index) {
  const uint32_t at = index * kVectorBytes;
  return load_ragged(port.address - beat.skew + at, index == 0 ? beat.skew : 0, beat.skew + beat.bytes - at);
}

// Of any source. Its value is meaningless if the rank fails meanwhile.
SENNIT_DEVICE_COLD Vector load_patiently(const Beat& beat, uint32_t source, uint32_t index) {
  const Port& port = beat.port[source];
  if (port.flag == 0) return load_plain(beat, port, index);
  Vector v;
  await(*beat.state, port.peer, beat.tag, [&] { return load_packets(port.address, index, v, port.flag); });
  return v;
}

SENNIT_DEVICE_COLD Vector fold_many_sources(const Beat& beat, uint32_t index) {
  Vector result;
  with_format(beat.type, [&](auto format) {
    result = fold_many<decltype(format)>(beat.folding, [&](uint32_t i) { return load_patiently(beat, i, index); });
  });
  return result;
}

class Mover {
 public:
  SENNIT_DEVICE Mover(const Beat& beat, uint32_t movers)
      : beat_(beat),
        folding_(beat.folding),
        movers_(movers),
        shift_(folding_.mask_bits()),
        end_(beat.skew + beat.bytes),
        vectors_((end_ + kVectorBytes - 1) / kVectorBytes) {}

  SENNIT_DEVICE void run(uint32_t mover) {
    const uint32_t stride = movers_ * (kBatch >> shift_);
    const bool owns_tail = end_ % kVectorBytes != 0 && (vectors_ - 1) % movers_ == mover;
    for (first_ = mover; first_ < vectors_; first_ += stride) {
      const bool is_whole = (first_ != 0 || beat_.skew == 0) && !(owns_tail && first_ + stride >= vectors_);
      Batch batch{};
      if (folding_.sources > kBatch) {
        batch[0] = fold_many_sources(beat_, first_);
      } else {
        load(batch, is_whole);
        if (beat_.folds) with_format(beat_.type, [&](auto format) { fold<decltype(format)>(batch, folding_); });
      }
#pragma unroll 1
      for (uint32_t i = beat_.sources; i < beat_.ports; ++i) store(batch, beat_.port[i], is_whole);
    }
  }

 private:
  SENNIT_DEVICE uint32_t index(uint32_t j) const { return first_ + (j >> shift_) * movers_; }

  // Calls `visit` with the entries of the batch that hold a source's vector, or else a result.
  template <class Visit>
  SENNIT_DEVICE void for_sources(const Visit& visit) const {
    const uint32_t sources = beat_.sources;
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

  SENNIT_DEVICE void load(Batch& batch, bool is_whole) const {
    if (is_whole && beat_.has_aligned_sources) {
      const uint32_t skew = beat_.skew;
      for_sources([&](uint32_t j, uint32_t source) {
        batch[j] = load_vector(beat_.port[source].address - skew + index(j) * kVectorBytes);
      });
    } else {
      // Packets have nearly always arrived by now, so all are asked for at once.
      uint32_t loaded = 0;
      if (beat_.has_packet_sources) {
        for_sources([&](uint32_t j, uint32_t source) {
          const Port& port = beat_.port[source];
          if (port.flag != 0 && load_packets(port.address, index(j), batch[j], port.flag)) loaded |= 1U << j;
        });
      }
      for_sources([&](uint32_t j, uint32_t source) {
        if ((loaded >> j & 1) == 0) batch[j] = load_patiently(beat_, source, index(j));
      });
    }
    if (!beat_.scales) return;
    const auto low = static_cast<uint32_t>(beat_.scalars), high = static_cast<uint32_t>(beat_.scalars >> 32);
#pragma unroll
    for (uint32_t j = 1; j < kBatch; j += 2) batch[j] = {{low, high, low, high}};
  }

  SENNIT_DEVICE void store(const Batch& batch, const Port& port, bool is_whole) const {
    if (port.address == 0) return;
    const uint32_t skew = beat_.skew, flag = port.flag;
    const uint64_t start = port.address - skew;
    if (flag != 0) {
      for_results([&](uint32_t j) { store_packets(start, index(j), batch[j], flag); });
    } else if (is_whole && start % kVectorBytes == 0) {
      for_results([&](uint32_t j) { store_vector(start + index(j) * kVectorBytes, batch[j]); });
    } else {
      for_results([&](uint32_t j) {
        const uint32_t at = index(j) * kVectorBytes;
        store_ragged(start + at, at == 0 ? skew : 0, end_ - at, batch[j]);
      });
    }
  }

  const Beat& beat_;
  const Folding folding_;
  const uint32_t movers_;
  const uint32_t shift_;
  const uint32_t end_;
  const uint32_t vectors_;
  uint32_t first_ = 0;
};

}  // namespace sennit::gpu
