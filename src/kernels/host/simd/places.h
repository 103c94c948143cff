// A place is the same stretch of every array of a call. It loads that stretch into vectors, and stores it back.
#pragma once

#include <cstring>

#include "kernels/host/simd/vectors.h"

HWY_BEFORE_NAMESPACE();
namespace sennit::host::SENNIT_INSTRUCTION_SET {

HWY_INLINE const uint8_t* lanes_at(const std::byte* address) { return reinterpret_cast<const uint8_t*>(address); }
HWY_INLINE uint8_t* lanes_at(std::byte* address) { return reinterpret_cast<uint8_t*>(address); }

// A power of two of whole vectors.
template <size_t kBytes>
struct Whole {
  using Half = Whole<kBytes / 2>;

  size_t offset;

  HWY_INLINE auto load(const std::byte* array) const {
    if constexpr (kBytes == kVectorBytes) {
      return hn::LoadU(Tag<uint8_t>(), lanes_at(array + offset));
    } else {
      auto first = Half{offset}.load(array);
      return Two<decltype(first)>{first, Half{offset + kBytes / 2}.load(array)};
    }
  }

  // Streaming needs an address aligned to a vector.
  template <bool kStreaming = false, class Value>
  HWY_INLINE void store(Value value, std::byte* array) const {
    if constexpr (kBytes > kVectorBytes) {
      Half{offset}.template store<kStreaming>(value.first, array);
      Half{offset + kBytes / 2}.template store<kStreaming>(value.second, array);
    } else if constexpr (kStreaming) {
      hn::Stream(value, Tag<uint8_t>(), lanes_at(array + offset));
    } else {
      hn::StoreU(value, Tag<uint8_t>(), lanes_at(array + offset));
    }
  }
};

// From one element to one vector. Its first and its last 2^k bytes, which overlap, sit side by side in the vector. The
// arithmetic does not care where an element sits, and elements held twice are stored twice with the same bits.
template <size_t kElementBytes>
struct Part {
  size_t offset;
  size_t bytes;

  HWY_INLINE Bytes load(const std::byte* array) const { return load_ends(Tag<uint8_t>(), lanes_at(array + offset)); }
  HWY_INLINE void store(Bytes value, std::byte* array) const {
    store_ends(value, Tag<uint8_t>(), lanes_at(array + offset));
  }

 private:
  template <class D>
  HWY_INLINE hn::Vec<D> load_ends(D d, const uint8_t* from) const {
    const hn::Half<D> half;
    constexpr size_t kHalf = hn::MaxLanes(hn::Half<D>());
    if (bytes >= kHalf) return hn::Combine(d, hn::LoadU(half, from + bytes - kHalf), hn::LoadU(half, from));
    if constexpr (kHalf > sizeof(uint64_t)) {
      return hn::ZeroExtendVector(d, load_ends(half, from));
    } else {
      return hn::BitCast(d, hn::Set(hn::Repartition<uint64_t, D>(), load_word<4>(from)));
    }
  }

  template <class D>
  HWY_INLINE void store_ends(hn::Vec<D> value, D /*d*/, uint8_t* to) const {
    const hn::Half<D> half;
    constexpr size_t kHalf = hn::MaxLanes(hn::Half<D>());
    if (bytes >= kHalf) {
      hn::StoreU(hn::LowerHalf(half, value), half, to);
      hn::StoreU(hn::UpperHalf(half, value), half, to + bytes - kHalf);
    } else if constexpr (kHalf > sizeof(uint64_t)) {
      store_ends(hn::LowerHalf(half, value), half, to);
    } else {
      store_word<4>(hn::GetLane(hn::BitCast(hn::Repartition<uint64_t, D>(), value)), to);
    }
  }

  template <size_t kEnd>
  HWY_INLINE uint64_t load_word(const uint8_t* from) const {
    if constexpr (kEnd > kElementBytes) {
      if (bytes < kEnd) return load_word<kEnd / 2>(from);
    }
    hwy::UnsignedFromSize<kEnd> first, last;
    std::memcpy(&first, from, kEnd);
    std::memcpy(&last, from + bytes - kEnd, kEnd);
    return first | uint64_t{last} << 32;
  }

  template <size_t kEnd>
  HWY_INLINE void store_word(uint64_t word, uint8_t* to) const {
    if constexpr (kEnd > kElementBytes) {
      if (bytes < kEnd) return store_word<kEnd / 2>(word, to);
    }
    const auto first = static_cast<hwy::UnsignedFromSize<kEnd>>(word);
    const auto last = static_cast<hwy::UnsignedFromSize<kEnd>>(word >> 32);
    std::memcpy(to, &first, kEnd);
    std::memcpy(to + bytes - kEnd, &last, kEnd);
  }
};

}  // namespace sennit::host::SENNIT_INSTRUCTION_SET
HWY_AFTER_NAMESPACE();
