// A thread's open group: the calls and the set-up that wait for its end.
#pragma once

#include <atomic>
#include <functional>
#include <span>

#include "runtime/cuda/launcher.h"
#include "runtime/host_stream.h"

namespace sennit {

// Set-up that waits for other ranks. Tasks with the same non-null `line` run in order, and the rest side by side.
struct Task {
  const Communicator* line;
  std::function<void()> work;
};
// Runs them all, and throws the first failure.
void run_tasks(std::span<const Task> tasks);

class Group {
 public:
  static Group& of_this_thread();
  // Null outside a group. While no thread has one open, it costs one load.
  static Group* open_on_this_thread() {
    if (open_groups_.load(std::memory_order_relaxed) == 0) [[likely]]
      return nullptr;
    Group& group = of_this_thread();
    return group.depth_ > 0 ? &group : nullptr;
  }

  void start();
  void end();
  void drop_contents();

  // `stream` is null for a blocking call, or one on a CUDA stream.
  void add(const Call& call, HostStream* stream);
  // Tasks run before calls, so one that follows a call on its communicator is refused.
  void add(Task task);
  bool involves(const Communicator& comm) const;

 private:
  void require_open() const;
  void launch();
  void queue_on_streams();
  void clear();

  static std::atomic<int> open_groups_;

  int depth_ = 0;
  bool blocking_ = false;
  Batch batch_;
  Batch cuda_batch_;
  gpu::Launcher launcher_;
  std::vector<std::shared_ptr<HostStream>> streams_;
  std::vector<HostStream::Slip> slips_;
  std::vector<Task> tasks_;
};

// Runs the task now, or at the end of the open group.
void run_or_defer(Task task);

}  // namespace sennit
