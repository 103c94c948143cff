// The clock, and the ways to wait for a word of shared memory.
#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <climits>
#include <cstdint>

namespace sennit {

// Monotonic. A deadline of infinity never comes.
inline double now_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

inline void relax_cpu() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}

// Returns when woken, at once if `word` is not `expected`, or after `seconds`, which is below 1.
inline void sleep_on(std::atomic<uint32_t>& word, uint32_t expected, double seconds) {
  const timespec limit{0, static_cast<long>(seconds * 1e9)};
  syscall(SYS_futex, &word, FUTEX_WAIT, expected, &limit);
}

inline void wake_sleepers_on(std::atomic<uint32_t>& word) { syscall(SYS_futex, &word, FUTEX_WAKE, INT_MAX); }

}  // namespace sennit
