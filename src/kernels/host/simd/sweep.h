// The loops of every kernel. A recipe, made from the operands, computes the result at a place:
//
//   kElementBytes   arrays may be cut at its multiples
//   kStepBytes      how much it computes at once in the main loop: a vector, or up to a line
//   at(place)       the result there, as place.store takes it
//   kIsCommon       optional: it is worth loops of its own, and has prefetch(offset) for its sources
//
// Each place is loaded from all sources before it is stored, and no two overlap, so a destination may be a source.
#pragma once

#include "kernels/host/arithmetic.h"
#include "kernels/host/simd/places.h"

HWY_BEFORE_NAMESPACE();
namespace sennit::host::SENNIT_INSTRUCTION_SET {

// From this size on, stores that never straddle two cache lines repay the extra edge.
inline constexpr size_t kAlignedFromBytes = 2048;

// Less than a line, at either end of the arrays.
template <class Recipe, class Job>
HWY_NOINLINE void sweep_edge(const Job& job, size_t offset, size_t end) {
  Recipe recipe(job);
  std::byte* const* const destinations = job.destinations;
  const uint32_t destination_count = job.destination_count;
  for (; offset < end; offset += kVectorBytes) {
    const Part<Recipe::kElementBytes> place{offset, HWY_MIN(end - offset, kVectorBytes)};
    const Bytes result = recipe.at(place);
    uint32_t i = 0;
    do {
      place.store(result, destinations[i]);
    } while (++i < destination_count);
  }
}

// The hardware's prefetchers stop at each page, and a widening recipe has too few loads in flight without them.
inline constexpr size_t kPrefetchBytes = 1024;

// The main loop, over whole lines, for any destinations.
template <class Recipe, class Job>
HWY_INLINE void sweep_lines(const Job& job, size_t line, size_t end) {
  // Stores of bytes may alias anything, so whatever is not copied here is loaded again for every line.
  Recipe recipe(job);
  std::byte* const* const destinations = job.destinations;
  const uint32_t destination_count = job.destination_count;
  std::byte* const first = destinations[0];
  std::byte* const last = destinations[destination_count - 1];
  const bool streaming = job.streaming;

  for (; line < end; line += kLineBytes) {
    for (size_t step = 0; step < kLineBytes; step += Recipe::kStepBytes) {
      const Whole<Recipe::kStepBytes> place{line + step};
      auto result = recipe.at(place);
      if (HWY_UNLIKELY(streaming)) {
        place.template store<true>(result, first);
      } else {
        place.store(result, first);
      }
      if (destination_count == 1) continue;
      place.store(result, last);
      for (uint32_t i = 1; HWY_UNLIKELY(i < destination_count - 1); ++i) place.store(result, destinations[i]);
    }
  }
}

// The same without a branch. The fewer instructions a line takes, the more lines a core fetches at once.
template <class Recipe, bool kStreaming, bool kTwoDestinations, class Job>
HWY_INLINE void sweep_lines_tightly(const Job& job, size_t line, size_t end) {
  Recipe recipe(job);
  std::byte* const first = job.destinations[0];
  std::byte* const last = job.destinations[kTwoDestinations];
#pragma GCC unroll 2
  for (; line < end; line += kLineBytes) {
    recipe.prefetch(line + kPrefetchBytes);
#pragma GCC unroll 4
    for (size_t step = 0; step < kLineBytes; step += Recipe::kStepBytes) {
      const Whole<Recipe::kStepBytes> place{line + step};
      auto result = recipe.at(place);
      place.template store<kStreaming>(result, first);
      if constexpr (kTwoDestinations) place.store(result, last);
    }
  }
}

// False if there is no tight loop for the job.
template <class Recipe, class Job>
HWY_INLINE bool try_tightly(const Job& job, size_t line, size_t end) {
  if constexpr (requires { requires Recipe::kIsCommon; }) {
    if (job.destination_count == 1) {
      job.streaming ? sweep_lines_tightly<Recipe, true, false>(job, line, end)
                    : sweep_lines_tightly<Recipe, false, false>(job, line, end);
    } else if (job.destination_count == 2) {
      job.streaming ? sweep_lines_tightly<Recipe, true, true>(job, line, end)
                    : sweep_lines_tightly<Recipe, false, true>(job, line, end);
    }
    return job.destination_count <= 2;
  }
  return false;
}

template <class Recipe, class Job>
HWY_NOINLINE void sweep_long(const Job& job) {
  const size_t bytes = job.bytes;
  size_t begin = 0;
  if (bytes >= kAlignedFromBytes || job.streaming) {
    begin = -reinterpret_cast<uintptr_t>(job.destinations[0]) % kLineBytes;
    if (begin != 0) sweep_edge<Recipe>(job, 0, begin);
  }
  const size_t end = bytes - (bytes - begin) % kLineBytes;
  if (!try_tightly<Recipe>(job, begin, end)) sweep_lines<Recipe>(job, begin, end);
  if (job.streaming) hwy::FlushStream();
  if (end != bytes) sweep_edge<Recipe>(job, end, bytes);
}

// A job is Operands, or a struct that extends it for its recipe.
template <class Recipe, class Job>
HWY_INLINE void sweep(const Job& job) {
  if (job.bytes < kLineBytes) return sweep_edge<Recipe>(job, 0, job.bytes);
  sweep_long<Recipe>(job);
}

}  // namespace sennit::host::SENNIT_INSTRUCTION_SET
HWY_AFTER_NAMESPACE();
