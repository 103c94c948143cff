#include "runtime/group.h"

#include <pthread.h>

#include <algorithm>
#include <future>

namespace sennit {
namespace {

template <class Action>
class AtExit {
 public:
  explicit AtExit(Action action) : action_(action) {}
  ~AtExit() { action_(); }

 private:
  Action action_;
};

}  // namespace

std::atomic<int> Group::open_groups_{0};

// A key, not a thread_local object, which would be gone by the time that exit handlers make their calls.
Group& Group::of_this_thread() {
  static const pthread_key_t key = [] {
    pthread_key_t created{};
    errno = pthread_key_create(&created, [](void* group) { delete static_cast<Group*>(group); });
    if (errno != 0) fail_system("create a thread key");
    return created;
  }();
  auto* group = static_cast<Group*>(pthread_getspecific(key));
  if (group == nullptr) pthread_setspecific(key, group = new Group);
  return *group;
}

void Group::start() {
  if (depth_++ == 0) open_groups_.fetch_add(1, std::memory_order_relaxed);
}

void Group::require_open() const {
  if (depth_ == 0) fail(SENNIT_ERROR_INVALID_USAGE, "no group is open on this thread. Call sennit_group_start first.");
}

void Group::drop_contents() {
  require_open();
  clear();
}

void Group::end() {
  require_open();
  if (--depth_ > 0) return;
  open_groups_.fetch_sub(1, std::memory_order_relaxed);
  // An idle callback may open a group of its own meanwhile, so the contents move out, and come back for their storage.
  Group ending = std::move(*this);
  clear();
  const AtExit reuse([&] {
    ending.clear();
    if (depth_ == 0) *this = std::move(ending);
  });
  ending.launch();
}

void Group::add(const Call& call, HostStream* stream) {
  if ((call.shape.on_gpu ? batch_ : cuda_batch_).involves(*call.comm)) {
    fail(SENNIT_ERROR_INVALID_USAGE,
         "the group would have both CUDA and host calls on the communicator. Put each kind in a group of its own.");
  }
  if (call.shape.on_gpu) return cuda_batch_.add(call);
  if (stream == nullptr) {
    blocking_ = true;
  } else if (std::none_of(streams_.begin(), streams_.end(), [&](auto& known) { return known.get() == stream; })) {
    streams_.push_back(stream->shared_from_this());
  }
  batch_.add(call);
}

void Group::add(Task task) {
  if (task.line != nullptr && (batch_.involves(*task.line) || cuda_batch_.involves(*task.line))) {
    fail(SENNIT_ERROR_INVALID_USAGE,
         "this group already has a call on the communicator. Put set-up first, or in a group of its own.");
  }
  tasks_.push_back(std::move(task));
}

bool Group::involves(const Communicator& comm) const {
  return batch_.involves(comm) || cuda_batch_.involves(comm) ||
         std::any_of(tasks_.begin(), tasks_.end(), [&](auto& task) { return task.line == &comm; });
}

void Group::launch() {
  batch_.seal();
  cuda_batch_.seal();
  run_tasks(tasks_);
  if (!cuda_batch_.empty()) {
    cuda_batch_.enter();
    const AtExit leave([&] { cuda_batch_.exit(); });
    launcher_.run(cuda_batch_.chains());
  }
  if (batch_.empty()) return;
  if (!blocking_) return queue_on_streams();
  for (const auto& stream : streams_) {
    stream->require_other_thread();
    stream->mark().await();
  }
  batch_.enter();
  const AtExit leave([&] { batch_.exit(); });
  batch_.take_tickets();
  if (const auto failure = batch_.run(true)) throw Error(*failure);
}

// The first stream runs the batch once the others have caught up, and they wait for it. Every wait is for work that was
// queued earlier, so no two can wait for each other.
void Group::queue_on_streams() {
  for (const auto& stream : streams_) slips_.push_back(stream->take_slip());
  HostStream::Work& lead = slips_[0].front();
  for (size_t i = 1; i < streams_.size(); ++i) {
    lead.after.push_back(streams_[i]->mark());
    slips_[i].front().after.reserve(1);
    slips_[i].front().batch.watch(batch_);
  }
  // The communicators stay entered until the batch is queued, so that tickets follow the order of the queues.
  std::swap(lead.batch, batch_);
  batch_.watch(lead.batch);
  batch_.enter();
  lead.batch.take_tickets();
  const HostStream::Mark done = streams_[0]->submit(std::move(slips_[0]));
  batch_.exit();
  for (size_t i = 1; i < streams_.size(); ++i) {
    slips_[i].front().after.push_back(done);
    streams_[i]->submit(std::move(slips_[i]));
  }
}

void Group::clear() {
  blocking_ = false;
  batch_.clear();
  cuda_batch_.clear();
  streams_.clear();
  slips_.clear();
  tasks_.clear();
}

void run_tasks(std::span<const Task> tasks) {
  if (tasks.empty()) return;
  std::vector<std::vector<const Task*>> lines;
  for (const Task& task : tasks) {
    const auto line = std::find_if(lines.begin(), lines.end(),
                                   [&](auto& known) { return task.line != nullptr && known[0]->line == task.line; });
    (line != lines.end() ? *line : lines.emplace_back()).push_back(&task);
  }
  std::vector<std::optional<Error>> failures(lines.size());
  const auto run_line = [&](size_t line) {
    try {
      for (const Task* task : lines[line]) task->work();
    } catch (...) {
      failures[line] = current_error();
    }
  };
  // Nobody starts until every thread exists, or some would wait for a rank that never comes.
  std::promise<bool> all_exist;
  const std::shared_future<bool> go = all_exist.get_future();
  std::vector<std::thread> threads;
  try {
    threads.reserve(lines.size());
    for (size_t line = 1; line < lines.size(); ++line) {
      threads.push_back(start_thread("sennit-setup", [&run_line, go, line] {
        if (go.get()) run_line(line);
      }));
    }
  } catch (...) {
    failures[0] = current_error();
  }
  all_exist.set_value(!failures[0]);
  if (go.get()) run_line(0);
  for (std::thread& thread : threads) thread.join();
  for (const auto& failure : failures) {
    if (failure) throw Error(*failure);
  }
}

void run_or_defer(Task task) {
  if (Group* group = Group::open_on_this_thread()) {
    group->add(std::move(task));
  } else {
    task.work();
  }
}

}  // namespace sennit
