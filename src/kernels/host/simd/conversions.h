// Between arrays of narrow floats and arrays of float32. Those cross the network to CPUs of any kind, so their elements
// are in order, whatever order a format decodes them in.
#pragma once

#include <cstring>

#include "kernels/host/simd/float16.h"

HWY_BEFORE_NAMESPACE();
namespace sennit::host::SENNIT_INSTRUCTION_SET {

inline constexpr size_t kFloatLanes = kVectorBytes / sizeof(float);

template <class Format>
HWY_INLINE void store_in_order(Two<Floats> x, float* to) {
  if constexpr (Format::kDecodesAlternately) {
    hn::StoreInterleaved2(x.first, x.second, Tag<float>(), to);
  } else {
    hn::StoreU(x.first, Tag<float>(), to);
    hn::StoreU(x.second, Tag<float>(), to + kFloatLanes);
  }
}

template <class Format>
HWY_INLINE void load_in_order(const float* from, Two<Floats>& x) {
  if constexpr (Format::kDecodesAlternately) {
    hn::LoadInterleaved2(Tag<float>(), from, x.first, x.second);
  } else {
    x = {hn::LoadU(Tag<float>(), from), hn::LoadU(Tag<float>(), from + kFloatLanes)};
  }
}

// An 8-bit format decodes its even elements and its odd ones, each as Float16 does.
template <class Format>
HWY_INLINE void store_in_order(Two<Two<Floats>> x, float* to) {
  if constexpr (Float16::kDecodesAlternately) {
    hn::StoreInterleaved4(x.first.first, x.second.first, x.first.second, x.second.second, Tag<float>(), to);
  } else {
    hn::StoreInterleaved2(x.first.first, x.second.first, Tag<float>(), to);
    hn::StoreInterleaved2(x.first.second, x.second.second, Tag<float>(), to + 2 * kFloatLanes);
  }
}

template <class Format>
HWY_INLINE void load_in_order(const float* from, Two<Two<Floats>>& x) {
  if constexpr (Float16::kDecodesAlternately) {
    hn::LoadInterleaved4(Tag<float>(), from, x.first.first, x.second.first, x.first.second, x.second.second);
  } else {
    hn::LoadInterleaved2(Tag<float>(), from, x.first.first, x.second.first);
    hn::LoadInterleaved2(Tag<float>(), from + 2 * kFloatLanes, x.first.second, x.second.second);
  }
}

// A step converts one vector of narrow floats.
template <class Format>
struct Widening {
  static constexpr size_t kFromBytes = Format::kElementBytes, kToBytes = sizeof(float);

  static HWY_INLINE void step(const std::byte* from, std::byte* to) {
    const Bytes narrow = hn::LoadU(Tag<uint8_t>(), reinterpret_cast<const uint8_t*>(from));
    store_in_order<Format>(Format::decode(narrow), reinterpret_cast<float*>(to));
  }
};

template <class Format>
struct Rounding {
  static constexpr size_t kFromBytes = sizeof(float), kToBytes = Format::kElementBytes;

  static HWY_INLINE void step(const std::byte* from, std::byte* to) {
    decltype(Format::decode(Bytes())) wide;
    load_in_order<Format>(reinterpret_cast<const float*>(from), wide);
    hn::StoreU(Format::encode(wide), Tag<uint8_t>(), reinterpret_cast<uint8_t*>(to));
  }
};

template <class Way>
void convert(const std::byte* source, std::byte* destination, size_t count) {
  constexpr size_t kStep = kVectorBytes / HWY_MIN(Way::kFromBytes, Way::kToBytes);
  for (; count >= kStep; count -= kStep, source += kStep * Way::kFromBytes, destination += kStep * Way::kToBytes) {
    Way::step(source, destination);
  }
  if (count == 0) return;
  alignas(float) std::byte from[kStep * Way::kFromBytes]{}, to[kStep * Way::kToBytes];
  std::memcpy(from, source, count * Way::kFromBytes);
  Way::step(from, to);
  std::memcpy(destination, to, count * Way::kToBytes);
}

}  // namespace sennit::host::SENNIT_INSTRUCTION_SET
HWY_AFTER_NAMESPACE();
