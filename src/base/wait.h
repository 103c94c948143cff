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

// Whether `ready` holds now, or within `polls` more looks.
template <class Ready>
bool spin_until(uint32_t polls, const Ready& ready) {
  while (!ready()) {
    if (polls-- == 0) return false;
    relax_cpu();
  }
  return true;
}

// A thread that means to sleep sets a word to 1, looks once more at what it waits for, and calls this. It returns once
// the word is cleared, or after `seconds`, which is below 1.
inline void sleep_while_set(std::atomic<uint32_t>& asleep, double seconds) {
  const timespec limit{0, static_cast<long>(seconds * 1e9)};
  syscall(SYS_futex, &asleep, FUTEX_WAIT, 1, &limit);
}

inline void wake_if_asleep(std::atomic<uint32_t>& asleep) {
  if (asleep.load() != 0 && asleep.exchange(0) != 0) syscall(SYS_futex, &asleep, FUTEX_WAKE, INT_MAX);
}

}  // namespace sennit
