// Vectors of the instruction set that the including file chose with SENNIT_INSTRUCTION_SET and HWY_BASELINE_TARGETS.
//
// No file is compiled with -m flags. Only functions between HWY_BEFORE_NAMESPACE and HWY_AFTER_NAMESPACE get the wider
// instructions, and those live in a namespace for each set, so the linker cannot hand one to a CPU that lacks them.
// Keep #includes outside that pair, and avoid lambdas within it: some compilers do not give them the target.
#pragma once

// The least targets of Highway 1.0.3 assume more than every CPU has: SSSE3 on x86-64, and AES on AArch64. Without their
// attributes the compiler cannot use those, and an operation that needs them fails to compile.
#if defined(SENNIT_ARCHITECTURE_MINIMUM)
#include <hwy/base.h>
#undef HWY_PUSH_ATTRIBUTES
#undef HWY_POP_ATTRIBUTES
#define HWY_PUSH_ATTRIBUTES(target)
#define HWY_POP_ATTRIBUTES
#endif

#define HWY_COMPILE_ONLY_STATIC
#define HWY_DISABLE_PCLMUL_AES
#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <cstddef>
#include <cstdint>

HWY_BEFORE_NAMESPACE();
namespace sennit::host::SENNIT_INSTRUCTION_SET {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Tag = hn::ScalableTag<T>;
template <class T>
using Vector = hn::Vec<Tag<T>>;
using Bytes = Vector<uint8_t>;
using Floats = Vector<float>;

inline constexpr size_t kVectorBytes = sizeof(Bytes);
inline constexpr size_t kLineBytes = 64;

template <class T, class V>
HWY_INLINE Vector<T> as(V vector) {
  return hn::BitCast(Tag<T>(), vector);
}

template <class T>
HWY_INLINE Vector<T> splat(T value) {
  return hn::Set(Tag<T>(), value);
}

// Vectors that travel together: those of a cache line, or the floats that a vector of narrow floats widens to. Nested
// pairs, unlike arrays, stay in registers without the optimiser's help. GCC 12 keeps a const one in memory.
template <class V>
struct Two {
  V first, second;
};

template <class V>
HWY_INLINE V first_of(V vector) {
  return vector;
}

template <class V>
HWY_INLINE auto first_of(Two<V> vectors) {
  return first_of(vectors.first);
}

// Applies a function to every vector of a value, or to the matching vectors of two.
template <class Function, class V>
HWY_INLINE auto each(Function function, V a) {
  return function(a);
}

template <class Function, class V>
HWY_INLINE auto each(Function function, Two<V> a) {
  return Two<decltype(each(function, a.first))>{each(function, a.first), each(function, a.second)};
}

template <class Function, class V>
HWY_INLINE V each(Function function, V a, V b) {
  return function(a, b);
}

template <class Function, class V>
HWY_INLINE Two<V> each(Function function, Two<V> a, Two<V> b) {
  return {each(function, a.first, b.first), each(function, a.second, b.second)};
}

}  // namespace sennit::host::SENNIT_INSTRUCTION_SET
HWY_AFTER_NAMESPACE();
