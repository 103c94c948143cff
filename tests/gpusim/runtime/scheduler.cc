#include "gpusim/runtime/scheduler.h"

#include <algorithm>
#include <cfenv>
#include <condition_variable>
#include <deque>
#include <map>
#include <thread>
#include <utility>

#include "gpusim/runtime/call.h"
#include "gpusim/runtime/settings.h"

namespace gpusim::runtime {
namespace {

class Scheduler {
 public:
  TaskPtr add(Work work, const Tasks& after, RunOn run_on) {
    auto task = std::make_shared<Task>();
    task->work = std::move(work);
    task->serial = ++issued_;
    task->runs_on_waiter = run_on == RunOn::kWaiter;
    for (const TaskPtr& earlier : after) {
      if (!earlier || earlier->is_done) continue;
      earlier->followers.push_back(task);
      ++task->obstacles;
    }
    if (settings().one_work_queue) join_queue(task);
    unfinished_.emplace(task->serial, task);
    if (task->obstacles == 0) advance({task});
    return task;
  }

  void wait(const TaskPtr& task) {
    task->is_awaited = true;
    while (!task->is_done) {
      if (task->runs_on_waiter && task->obstacles == 0 && !task->is_started) {
        run(task);
        finish(task);
      } else {
        sleep_on(progress_);
      }
    }
  }

  // Gives up in the end: an exit must not hang, whatever a kernel does.
  void wait_briefly(const TaskPtr& task) {
    task->is_awaited = true;
    std::unique_lock lock(runtime_lock(), std::adopt_lock);
    progress_.wait_for(lock, std::chrono::seconds(5), [&] { return task->is_done; });
    lock.release();
  }

  const std::map<uint64_t, TaskPtr>& unfinished() const { return unfinished_; }

 private:
  static void sleep_on(std::condition_variable& condition) {
    std::unique_lock lock(runtime_lock(), std::adopt_lock);
    condition.wait(lock);
    lock.release();
  }

  // Markers stay out of the queue: on hardware, too, recording an event does not hold up other streams.
  void join_queue(const TaskPtr& task) {
    if (task->work.kind == Work::kMarker || task->work.kind == Work::kHousekeeping) return;
    const TaskPtr previous = std::exchange(last_in_queue_[task->work.device], task);
    if (!previous || previous->is_started) return;
    previous->next_in_queue = task;
    ++task->obstacles;
  }

  // Hands on tasks that have no obstacle left. Markers finish here, which may clear the way for more.
  void advance(Tasks clear) {
    for (size_t i = 0; i < clear.size(); ++i) {
      const TaskPtr task = clear[i];
      if (!task->work.body) {
        mark_done(*task, clear);
      } else if (!task->runs_on_waiter) {
        ready_.push_back(task);
      } else if (task->is_awaited) {
        progress_.notify_all();
      }
    }
    for (; seeking_ < ready_.size(); ++seeking_) {
      if (sleeping_ == 0) {
        std::thread(&Scheduler::serve, this).detach();
      } else {
        --sleeping_;
        ++wake_ups_;
        work_.notify_one();
      }
    }
  }

  void mark_done(Task& task, Tasks& clear) {
    task.is_done = true;
    task.done_at = std::chrono::steady_clock::now();
    for (TaskPtr& follower : std::exchange(task.followers, {})) {
      if (--follower->obstacles == 0) clear.push_back(std::move(follower));
    }
    if (task.is_awaited) progress_.notify_all();
    task.work = {};
    unfinished_.erase(task.serial);
  }

  void run(const TaskPtr& task) {
    task->is_started = true;
    if (const TaskPtr next = std::move(task->next_in_queue); next && --next->obstacles == 0) advance({next});
    runtime_lock().unlock();
    task->work.body();
    runtime_lock().lock();
  }

  void finish(const TaskPtr& task) {
    Tasks clear;
    mark_done(*task, clear);
    advance(std::move(clear));
  }

  [[noreturn]] void serve() {
    std::fesetenv(FE_DFL_ENV);  // a thread inherits its creator's rounding mode, and a GPU does not
    runtime_lock().lock();
    for (;;) {
      while (!ready_.empty()) {
        const TaskPtr task = std::move(ready_.front());
        ready_.pop_front();
        --seeking_;
        run(task);
        ++seeking_;  // first, so that this thread takes the stream's next task and no other is woken
        finish(task);
      }
      --seeking_;
      ++sleeping_;
      while (wake_ups_ == 0) sleep_on(work_);
      --wake_ups_;
    }
  }

  uint64_t issued_ = 0;
  std::map<uint64_t, TaskPtr> unfinished_;  // by serial
  std::map<int, TaskPtr> last_in_queue_;    // by device
  std::deque<TaskPtr> ready_;
  size_t seeking_ = 0;  // workers that will look at `ready_` before they sleep; at least its size
  size_t sleeping_ = 0;
  size_t wake_ups_ = 0;
  std::condition_variable work_;
  std::condition_variable progress_;
};

Scheduler& scheduler() {
  static auto& instance = *new Scheduler;
  return instance;
}

}  // namespace

TaskPtr schedule(Work work, const Tasks& after, RunOn run_on) {
  counters().kernel_launches += work.is_kernel();
  counters().cooperative_launches += work.kind == Work::kCooperativeKernel;
  counters().copies += work.kind == Work::kCopy || work.kind == Work::kMemset;
  return scheduler().add(std::move(work), after, run_on);
}

bool all_done(const Tasks& tasks) {
  return std::all_of(tasks.begin(), tasks.end(), [](const TaskPtr& task) { return !task || task->is_done; });
}

void wait_for(const Tasks& tasks) {
  // The newest first, since the others are then mostly done and need no wake-up each.
  for (size_t i = tasks.size(); i-- > 0;) {
    if (tasks[i]) scheduler().wait(tasks[i]);
  }
  require(sticky_error() == cudaSuccess, "the work faulted", sticky_error());
  require(!stopping(), "the process is exiting", cudaErrorCudartUnloading);
}

Tasks unfinished_tasks(int device) {
  Tasks tasks;
  for (const auto& [serial, task] : scheduler().unfinished()) {
    if (task->work.device == kNoDevice) continue;
    if (device == kNoDevice || task->work.device == device) tasks.push_back(task);
  }
  return tasks;
}

Tasks running_kernels(int device) {
  Tasks tasks = unfinished_tasks(device);
  std::erase_if(tasks, [](const TaskPtr& task) { return !task->work.is_kernel() || task->obstacles != 0; });
  return tasks;
}

void wait_for_kernels_to_stop() {
  for (const TaskPtr& task : running_kernels(kNoDevice)) scheduler().wait_briefly(task);
}

}  // namespace gpusim::runtime
