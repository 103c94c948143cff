// What each kernel computes at a place. sweep.h states what a recipe must provide.
#pragma once

#include <cstring>

#include "kernels/host/arithmetic.h"
#include "kernels/host/simd/division.h"
#include "kernels/host/simd/operations.h"
#include "kernels/host/simd/places.h"

HWY_BEFORE_NAMESPACE();
namespace sennit::host::SENNIT_INSTRUCTION_SET {

template <class Format, class Place, class Source>
HWY_INLINE auto decoded(Place place, Source source) {
  if constexpr (requires { Format::decode_at(place, source); }) {
    return Format::decode_at(place, source);
  } else {
    return Format::decode(place.load(source));
  }
}

class Copy {
 public:
  static constexpr size_t kElementBytes = 1;
  static constexpr size_t kStepBytes = kLineBytes;
  static constexpr bool kIsCommon = true;

  HWY_INLINE explicit Copy(const Operands& job) : source_(job.sources[0]) {}

  HWY_INLINE void prefetch(size_t offset) const { __builtin_prefetch(source_ + offset); }

  template <class Place>
  HWY_INLINE auto at(Place place) const {
    return place.load(source_);
  }

 private:
  const std::byte* source_;
};

// Two sources, whose addresses stay in registers.
template <class Format, class Operation, class Finish>
class FoldPair : public Format {
 public:
  // The arithmetic of 8-bit floats outweighs their loop.
  static constexpr bool kIsCommon = std::is_same_v<Operation, Sum> && std::is_same_v<Finish, Undivided> &&
                                    sizeof(typename Format::Lane) <= 2 * Format::kElementBytes;

  HWY_INLINE explicit FoldPair(const Operands& job)
      : left_(job.sources[0]), right_(job.sources[1]), finish_(job.divisor) {}

  HWY_INLINE void prefetch(size_t offset) const {
    __builtin_prefetch(left_ + offset);
    __builtin_prefetch(right_ + offset);
  }

  template <class Place>
  HWY_INLINE auto at(Place place) const {
    auto total = each(Operation(), decoded<Format>(place, left_), decoded<Format>(place, right_));
    return Format::encode(each(finish_, total));
  }

 private:
  const std::byte* left_;
  const std::byte* right_;
  Finish finish_;
};

// Any number of sources, as a pairwise tree. A group of sources folds in registers. Groups then merge as a binary
// counter carries: two subtrees of one size join at once, and what is left at the end joins from the smallest up.
template <class Format, class Operation, class Finish>
class FoldTree : public Format {
 public:
  HWY_INLINE explicit FoldTree(const Operands& job)
      : sources_(job.sources), count_(job.source_count), finish_(job.divisor) {}

  template <class Place>
  HWY_INLINE auto at(Place place) const {
    using Value = decltype(Format::decode(place.load(nullptr)));
    Value pending[32];  // one for each bit of a group's number
    Value* top = pending;
    const std::byte* const* sources = sources_;
    for (uint32_t group = 0, left = count_;; ++group, left -= kGroup, sources += kGroup) {
      Value total = fold_group(place, sources, left);
      if (HWY_LIKELY(left <= kGroup)) {
        while (HWY_UNLIKELY(top != pending)) total = each(Operation(), *--top, total);
        return Format::encode(each(finish_, total));
      }
      for (uint32_t carry = group; carry % 2 == 1; carry /= 2) total = each(Operation(), *--top, total);
      *top++ = total;
    }
  }

 private:
  // Widening 8-bit floats takes too much code to repeat as often.
  static constexpr uint32_t kGroup = sizeof(typename Format::Lane) > 2 * Format::kElementBytes ? 2 : 8;

  template <size_t kBytes>
  static HWY_INLINE auto fold_group(Whole<kBytes> place, const std::byte* const* sources, uint32_t count) {
    return fold_first<kGroup>(place, sources, count);
  }

  // Loading a part also takes much code, so one loop first makes whole vectors of them all.
  struct Loaded {
    HWY_INLINE Bytes load(Bytes vector) const { return vector; }
  };

  static HWY_INLINE auto fold_group(Part<Format::kElementBytes> place, const std::byte* const* sources,
                                    uint32_t count) {
    Bytes vectors[kGroup];
    const uint32_t present = HWY_MIN(count, kGroup);
    uint32_t i = 0;
    do {
      vectors[i] = place.load(sources[i]);
    } while (++i < present);
    return fold_first<kGroup>(Loaded(), vectors, count);
  }

  // The first kMost of `count` sources, or all if there are fewer.
  template <uint32_t kMost, class Place, class Source>
  static HWY_INLINE auto fold_first(Place place, const Source* sources, uint32_t count) {
    if constexpr (kMost == 1) {
      return decoded<Format>(place, sources[0]);
    } else {
      constexpr uint32_t kHalf = kMost / 2;
      auto total = fold_first<kHalf>(place, sources, count);
      if (count > kHalf) total = each(Operation(), total, fold_first<kHalf>(place, sources + kHalf, count - kHalf));
      return total;
    }
  }

  const std::byte* const* sources_;
  uint32_t count_;
  Finish finish_;
};

struct ScaleOperands : Operands {
  const void* scalar;
};

template <class Format>
class Scale : public Format {
 public:
  HWY_INLINE explicit Scale(const ScaleOperands& job) : source_(job.sources[0]), times_{factor(job.scalar)} {}

  template <class Place>
  HWY_INLINE auto at(Place place) const {
    return Format::encode(each(times_, decoded<Format>(place, source_)));
  }

 private:
  using Lanes = Vector<typename Format::Lane>;

  struct Times {
    Lanes factor;
    HWY_INLINE Lanes operator()(Lanes x) const { return Product()(x, factor); }
  };

  static HWY_INLINE Lanes factor(const void* scalar) {
    hwy::UnsignedFromSize<Format::kElementBytes> bits;
    std::memcpy(&bits, scalar, sizeof(bits));
    return first_of(Format::decode(as<uint8_t>(splat(bits))));
  }

  const std::byte* source_;
  Times times_;
};

}  // namespace sennit::host::SENNIT_INSTRUCTION_SET
HWY_AFTER_NAMESPACE();
