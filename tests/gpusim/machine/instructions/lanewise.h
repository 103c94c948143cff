// Makes a handler for 32 lanes out of a function for one.
#pragma once

#include <type_traits>
#include <utility>

#include "gpusim/machine/execute/warp.h"

namespace gpusim {

inline constexpr std::array<Mask, kLanes> kLaneBits = [] {
  std::array<Mask, kLanes> bits{};
  for (unsigned lane = 0; lane < kLanes; ++lane) bits[lane] = 1U << lane;
  return bits;
}();

template <class F>
[[gnu::always_inline]] inline Mask lanes_where(F f) {
  Mask lanes = 0;
  for (unsigned lane = 0; lane < kLanes; ++lane) lanes |= kLaneBits[lane] & -Mask{f(lane)};
  return lanes;
}

// `f` may read `to`, but only its own lane.
template <class T, class F>
[[gnu::always_inline]] inline void write_lanes(T* to, Mask lanes, F f) {
  if (lanes != kAllLanes) return for_lanes(lanes, [&](unsigned lane) { to[lane] = f(lane); });
#ifndef __clang__
#pragma GCC ivdep
#pragma GCC unroll 4
#endif
  for (unsigned lane = 0; lane < kLanes; ++lane) to[lane] = f(lane);
}

template <class T>
[[gnu::noinline]] void blend(T* to, const T* from, Mask lanes) {
  write_lanes(to, kAllLanes,
              [=](unsigned lane) { return to[lane] ^ ((to[lane] ^ from[lane]) & -T{(lanes & kLaneBits[lane]) != 0}); });
}

// As write_lanes, for an `f` that does no harm in lanes that are off: beyond a few, computing all is quicker.
template <class T, class F>
[[gnu::always_inline]] inline void compute_lanes(T* to, Mask lanes, F f) {
  constexpr int kFewLanes = 4;
  if (std::popcount(lanes) <= kFewLanes) return for_lanes(lanes, [&](unsigned lane) { to[lane] = f(lane); });
  alignas(64) T all[kLanes];
  write_lanes(lanes == kAllLanes ? to : all, kAllLanes, f);
  if (lanes != kAllLanes) blend(to, all, lanes);
}

// How a lane keeps a T.
template <class T>
using Word = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;

template <class T>
[[gnu::always_inline]] inline T from_word(Word<T> word) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::bit_cast<T>(word);
  } else {
    return static_cast<T>(word);
  }
}

template <class T>
[[gnu::always_inline]] inline Word<T> to_word(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::bit_cast<Word<T>>(value);
  } else {
    return static_cast<Word<T>>(value);
  }
}

template <class T>
constexpr Type type_of() {
  if (std::is_same_v<T, bool>) return kPred;
  if (std::is_floating_point_v<T>) return sizeof(T) == 8 ? kF64 : kF32;
  return sizeof(T) == 8 ? kB64 : kB32;
}

// One source of an instruction.
template <class T>
struct Lanes {
  Lanes(const Warp& warp, Place place) : words(warp.in<Word<T>>(place)) {}
  T operator[](unsigned lane) const { return from_word<T>(words[lane]); }
  const Word<T>* words;
};

template <>
struct Lanes<bool> {
  Lanes(const Warp& warp, Place place) : mask(*warp.in<Mask>(place)) {}
  bool operator[](unsigned lane) const { return (mask & kLaneBits[lane]) != 0; }
  Mask mask;
};

template <auto F>
struct Lanewise;

template <class Result, class... Sources, Result (*F)(Sources...)>
struct Lanewise<F> {
  static constexpr std::array<Type, 5> kTypes{type_of<Result>(), type_of<Sources>()...};
  static constexpr uint8_t kCount = 1 + sizeof...(Sources);

  [[gnu::flatten]] static void run(Warp& warp, const Instruction& instruction, Mask lanes) {
    run_on(warp, instruction, lanes, std::index_sequence_for<Sources...>());
  }

  template <size_t... I>
  [[gnu::always_inline]] static void run_on(Warp& warp, const Instruction& instruction, Mask lanes,
                                            std::index_sequence<I...>) {
    apply(warp, instruction, lanes, Lanes<Sources>(warp, instruction.operands[1 + I])...);
  }

  // A predicate is inverted where the immediate says.
  [[gnu::always_inline]] static void apply(Warp& warp, const Instruction& instruction, Mask lanes,
                                           Lanes<Sources>... sources) {
    const Place target = instruction.operands[0];
    if constexpr (std::is_same_v<Result, bool>) {
      const Mask value = lanes_where([=](unsigned lane) { return F(sources[lane]...); });
      warp.set_predicate(target, lanes, value ^ static_cast<Mask>(instruction.immediate));
    } else {
      compute_lanes(warp.out<Word<Result>>(target), lanes, [=](unsigned lane) { return to_word(F(sources[lane]...)); });
    }
  }
};

}  // namespace gpusim
