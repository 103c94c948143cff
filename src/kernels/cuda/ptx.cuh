// Every access that the kernels make to memory that others write. Addresses are global ones.
#pragma once

#include <cstdint>

#define SENNIT_DEVICE __device__ __attribute__((always_inline)) inline
#define SENNIT_DEVICE_COLD __device__ __attribute__((noinline)) inline

namespace sennit::gpu {

struct alignas(16) Vector {
  uint32_t words[4];
};

template <class T>
SENNIT_DEVICE uint64_t address_of(const T& object) {
  return reinterpret_cast<uint64_t>(&object);
}

// ---- Plain data, ordered by the flags around it ----

SENNIT_DEVICE Vector load_vector(uint64_t address) {
  Vector v;
  asm volatile("ld.global.v4.u32 {%0, %1, %2, %3}, [%4];"
               : "=r"(v.words[0]), "=r"(v.words[1]), "=r"(v.words[2]), "=r"(v.words[3])
               : "l"(address));
  return v;
}

SENNIT_DEVICE void store_vector(uint64_t address, const Vector& v) {
  asm volatile("st.global.v4.u32 [%0], {%1, %2, %3, %4};" ::"l"(address), "r"(v.words[0]), "r"(v.words[1]),
               "r"(v.words[2]), "r"(v.words[3]));
}

// ---- Flags. Relaxed accesses cost the same at every scope; `is_local` narrows the others to this GPU ----

SENNIT_DEVICE uint64_t load_relaxed(uint64_t address) {
  uint64_t value;
  asm volatile("ld.relaxed.sys.global.u64 %0, [%1];" : "=l"(value) : "l"(address) : "memory");
  return value;
}

SENNIT_DEVICE void store_relaxed(uint64_t address, uint64_t value) {
  asm volatile("st.relaxed.sys.global.u64 [%0], %1;" ::"l"(address), "l"(value) : "memory");
}

SENNIT_DEVICE uint64_t load_acquire(uint64_t address, bool is_local) {
  uint64_t value;
  if (is_local) {
    asm volatile("ld.acquire.gpu.global.u64 %0, [%1];" : "=l"(value) : "l"(address) : "memory");
  } else {
    asm volatile("ld.acquire.sys.global.u64 %0, [%1];" : "=l"(value) : "l"(address) : "memory");
  }
  return value;
}

// Publishes what the thread has written or seen through barriers to whoever acquires one of its later relaxed stores.
SENNIT_DEVICE void release_fence(bool is_local) {
  if (is_local) {
    asm volatile("fence.acq_rel.gpu;" ::: "memory");
  } else {
    asm volatile("fence.acq_rel.sys;" ::: "memory");
  }
}

// Each of the two words is atomic by itself.
SENNIT_DEVICE void load_pair(uint64_t address, uint64_t& first, uint64_t& second) {
  asm volatile("ld.relaxed.sys.global.v2.u64 {%0, %1}, [%2];" : "=l"(first), "=l"(second) : "l"(address));
}

SENNIT_DEVICE void store_pair(uint64_t address, uint64_t first, uint64_t second) {
  asm volatile("st.relaxed.sys.global.v2.u64 [%0], {%1, %2};" ::"l"(address), "l"(first), "l"(second));
}

// ---- Words that only one rank's blocks share ----

SENNIT_DEVICE bool is_set(const uint32_t& word) {
  uint32_t value;
  asm volatile("ld.relaxed.gpu.global.u32 %0, [%1];" : "=r"(value) : "l"(&word) : "memory");
  return value != 0;
}

SENNIT_DEVICE uint32_t exchange(uint32_t& word, uint32_t value) {
  uint32_t old;
  asm volatile("atom.relaxed.gpu.global.exch.b32 %0, [%1], %2;" : "=r"(old) : "l"(&word), "r"(value) : "memory");
  return old;
}

SENNIT_DEVICE uint32_t count_acquire(const uint32_t& word) {
  uint32_t value;
  asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(value) : "l"(&word) : "memory");
  return value;
}

// Adds one, modulo `total`.
SENNIT_DEVICE void count_release(uint32_t& word, uint32_t total) {
  asm volatile("red.release.gpu.global.inc.u32 [%0], %1;" ::"l"(&word), "r"(total - 1) : "memory");
}

// ---- Threads ----

inline constexpr uint32_t kWholeWarp = 0xffffffff;

// Warps may reach it from different places.
SENNIT_DEVICE void sync_block() { asm volatile("barrier.sync 0;" ::: "memory"); }
SENNIT_DEVICE void sync_warp() { __syncwarp(); }
SENNIT_DEVICE bool any_in_warp(bool value) { return __any_sync(kWholeWarp, value) != 0; }

SENNIT_DEVICE uint64_t now_nanoseconds() {
  uint64_t time;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}

}  // namespace sennit::gpu
