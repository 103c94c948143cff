#include "control/lifeline.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <future>
#include <list>
#include <mutex>

#include "base/log.h"
#include "base/process.h"

namespace sennit {

struct Lifeline::Keeper {
  robust_list_head head{{&head.list}, offsetof(LifelineMemory, word) - offsetof(LifelineMemory, entry), nullptr};
  uint32_t thread_id = 0;
  int count = 0;
  std::promise<void> dismissed;
  std::thread thread;
};

namespace {

struct Keepers {
  std::mutex mutex;
  std::list<Lifeline::Keeper> all;
};

// The thread replaces the C library's robust list with ours, and so must never lock a robust mutex.
void start(Lifeline::Keeper& keeper) {
  const auto started = std::make_shared<std::promise<uint32_t>>();
  auto thread_id = started->get_future();
  keeper.thread = start_thread("sennit-lifeline", [head = &keeper.head, started,
                                                   dismissed = keeper.dismissed.get_future().share()] {
    if (syscall(SYS_set_robust_list, head, sizeof *head) != 0) {
      log(LogLevel::kWarn, "set_robust_list is forbidden here, so peers will see this rank's death only as a timeout.");
    }
    started->set_value(static_cast<uint32_t>(syscall(SYS_gettid)));
    dismissed.wait();
  });
  keeper.thread_id = thread_id.get();
}

// The kernel may walk the list at any moment, so each change is one store.
void relink(robust_list& entry, robust_list* next) { std::atomic_ref(entry.next).store(next); }

}  // namespace

Lifeline::Lifeline(LifelineMemory& memory) : memory_(memory) {
  Keepers& keepers = per_process<Keepers>();
  const std::lock_guard lock(keepers.mutex);
  // The kernel walks no further than ROBUST_LIST_LIMIT entries of a thread's list.
  auto keeper = std::find_if(keepers.all.begin(), keepers.all.end(),
                             [](const Keeper& candidate) { return candidate.count < ROBUST_LIST_LIMIT / 2; });
  if (keeper == keepers.all.end()) {
    std::list<Keeper> fresh(1);
    start(fresh.front());
    keeper = fresh.begin();
    keepers.all.splice(keepers.all.end(), fresh);
  }
  keeper_ = &*keeper;
  ++keeper_->count;
  memory_.word.store(keeper_->thread_id);
  relink(memory_.entry, keeper_->head.list.next);
  relink(keeper_->head.list, &memory_.entry);
}

Lifeline::~Lifeline() {
  Keepers& keepers = per_process<Keepers>();
  const std::lock_guard lock(keepers.mutex);
  robust_list* before = &keeper_->head.list;
  while (before->next != &memory_.entry) before = before->next;
  relink(*before, memory_.entry.next);
  if (--keeper_->count > 0) return;
  // Left running, it would keep alive a program whose own threads have all ended.
  keeper_->dismissed.set_value();
  keeper_->thread.join();
  keepers.all.remove_if([this](const Keeper& keeper) { return &keeper == keeper_; });
}

}  // namespace sennit
