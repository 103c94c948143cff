// Who may use a communicator now, and in which order its queued work runs.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>

#include "control/board.h"

namespace sennit {

class Turns {
 public:
  // A group keeps its communicators alive, so abort need not wait for it to let go; a single call does not.
  enum class User : uint8_t { kNone, kCall, kGroup };

  bool try_enter(User user) {
    User nobody = User::kNone;
    return user_.compare_exchange_strong(nobody, user, std::memory_order_seq_cst);
  }
  void exit() { user_.store(User::kNone, std::memory_order_release); }

  // These two require having entered.
  uint64_t take_ticket() { return issued_++; }
  bool is_drained() const { return finished_.load(std::memory_order_acquire) == issued_; }

  // Both stop waiting for queued work once the board shows a failure, after which none of it runs.
  void await(uint64_t ticket, const Board& board);
  void drain(const Board& board);

  // Around the running of a ticket's work. Check the board for a failure in between, before touching a buffer.
  void begin() { running_.fetch_add(1); }
  void finish();

  // After a failure: returns when no thread is inside a call or touching the caller's buffers.
  void await_quiet() const;

 private:
  std::atomic<User> user_{User::kNone};
  uint64_t issued_ = 0;
  std::atomic<uint64_t> finished_{0};
  std::atomic<int> running_{0};
  std::mutex mutex_;
  std::condition_variable changed_;
};

}  // namespace sennit
