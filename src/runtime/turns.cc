#include "runtime/turns.h"

#include <chrono>
#include <thread>

namespace sennit {

using namespace std::chrono_literals;

void Turns::await(uint64_t ticket, const Board& board) {
  const auto due = [&] { return finished_.load(std::memory_order_acquire) >= ticket || board.failed(); };
  if (due()) return;
  std::unique_lock lock(mutex_);
  // A peer's failure notifies nobody here.
  while (!changed_.wait_for(lock, 20ms, due)) {
  }
}

void Turns::drain(const Board& board) {
  await(issued_, board);
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return running_.load() == 0; });
}

void Turns::finish() {
  const std::lock_guard lock(mutex_);
  running_.fetch_sub(1);
  finished_.fetch_add(1, std::memory_order_release);
  changed_.notify_all();
}

void Turns::await_quiet() const {
  while (user_.load() == User::kCall || running_.load() != 0) std::this_thread::sleep_for(100us);
}

}  // namespace sennit
