// Tells other processes of this one's death through a word of shared memory.
//
// The word is a robust futex owned by a thread that does nothing but exist, so the kernel marks it when the process
// exits, is killed or calls exec. That costs no descriptor and no system call to check, holds across pid namespaces,
// and is not inherited by a forked child.
#pragma once

#include <linux/futex.h>

#include <atomic>
#include <cstdint>

namespace sennit {

struct LifelineMemory {
  bool owner_died() const { return (word.load(std::memory_order_acquire) & FUTEX_OWNER_DIED) != 0; }

  robust_list entry;  // private to the owner
  std::atomic<uint32_t> word;
};

// `memory` stays mapped while this lives.
class Lifeline {
 public:
  explicit Lifeline(LifelineMemory& memory);
  ~Lifeline();
  Lifeline(const Lifeline&) = delete;
  Lifeline& operator=(const Lifeline&) = delete;

  struct Keeper;

 private:
  LifelineMemory& memory_;
  Keeper* keeper_ = nullptr;
};

}  // namespace sennit
