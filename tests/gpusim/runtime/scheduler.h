// All asynchronous work is one graph of tasks. Streams, events and CUDA graphs only decide its edges.
// A task that is ready gets a thread at once, so tasks that no edge orders really overlap. All needs the lock.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <vector>

namespace gpusim::runtime {

struct Task;
using TaskPtr = std::shared_ptr<Task>;
using Tasks = std::vector<TaskPtr>;

constexpr int kNoDevice = -1;

// What a task does. Without a body it only marks a point in time.
struct Work {
  enum Kind { kMarker, kKernel, kCooperativeKernel, kCopy, kMemset, kHostFunction, kHousekeeping } kind = kMarker;
  int device = kNoDevice;
  std::function<void()> body = nullptr;   // runs without the lock, also after a fault
  std::shared_ptr<void> keeps = nullptr;  // released under the lock when the task is done

  bool is_kernel() const { return kind == kKernel || kind == kCooperativeKernel; }
};

struct Task {
  Work work;
  uint64_t serial = 0;
  size_t obstacles = 0;
  bool is_started = false;
  bool is_done = false;
  bool is_awaited = false;
  bool runs_on_waiter = false;
  std::chrono::steady_clock::time_point done_at;
  Tasks followers;
  TaskPtr next_in_queue;  // with one work queue: may start once this has started
};

// A call that is about to wait for its task can run it, which saves two changes of thread. It must then wait.
enum class RunOn { kWorker, kWaiter };

// Entries of `after` may be null.
TaskPtr schedule(Work work, const Tasks& after, RunOn run_on = RunOn::kWorker);
bool all_done(const Tasks& tasks);
// Sleeps without the lock, and refuses the call if there has been a fault.
void wait_for(const Tasks& tasks);

// `device` may be kNoDevice, for those of all devices.
Tasks unfinished_tasks(int device);
Tasks running_kernels(int device);

// For the exit of the process, after stopping() is set.
void wait_for_kernels_to_stop();

}  // namespace gpusim::runtime
