// The handle of a communicator that forms on a thread of its own. It then leads to that communicator, and ends with it.
#pragma once

#include <condition_variable>
#include <functional>

#include "runtime/communicator.h"

namespace sennit {

// Any thread.
class Forming : public sennit_comm_s, public std::enable_shared_from_this<Forming> {
 public:
  static sennit_comm start(std::function<Communicator*()> form);
  // Null unless the handle is one of these, and this process's.
  static Forming* behind(sennit_comm handle);
  Forming() : sennit_comm_s{kForming} {}

  bool is_in_progress();
  // Throws why it did not form.
  std::shared_ptr<Communicator> await();
  // Null until that has returned.
  Communicator* settled() const { return settled_.load(std::memory_order_acquire); }
  // Ends the forming. False if that is over, and has succeeded.
  bool cancel();
  // Waits, and gives up the handle's own share. Null if there is no communicator to free.
  std::shared_ptr<Communicator> release();

 private:
  void run(const std::function<Communicator*()>& form);
  void settle(std::unique_lock<std::mutex>& lock);

  const uint32_t generation_ = fork_generation;
  std::atomic<bool> is_cancelled_{false};
  std::atomic<Communicator*> settled_{nullptr};  // once the thread is gone
  std::mutex mutex_;
  std::condition_variable ended_;
  bool has_ended_ = false;
  std::weak_ptr<Communicator> formed_;
  std::optional<Error> failure_;
  std::shared_ptr<Forming> self_;
  std::thread thread_;
};

// Freeing these does nothing.
inline bool is_null_or_inherited(sennit_comm comm) {
  return comm == nullptr || (comm->usable_in_generation != fork_generation && Forming::behind(comm) == nullptr);
}

}  // namespace sennit
