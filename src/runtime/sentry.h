// One thread for all of a process's communicators, which works while the program is busy elsewhere. Five times a second
// it shows that the process runs, and where it is stalled; it compares the calls of a rank that has gone quiet with its
// neighbours', and saves the record of one that has failed. It also answers `sennit status`.
#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <thread>

#include "base/descriptor.h"
#include "runtime/insight/beacon.h"

namespace sennit {

class Communicator;

// Any thread.
class Sentry {
 public:
  // The process's. It lasts while anything holds it.
  static std::shared_ptr<Sentry> shared();
  // Null if nothing does.
  static std::shared_ptr<Sentry> existing();
  Sentry();
  ~Sentry();

  void enlist(Communicator& comm);
  // Waits for any visit to end.
  void discharge(const Communicator& comm) noexcept;
  void visit(const std::function<void(Communicator&)>& visitor);

 private:
  struct Post {
    explicit Post(Communicator& watched) : comm(watched) {}

    Communicator& comm;
    int visitors = 0;
    bool is_discharged = false;
    std::atomic<int> suspect{-1};  // a neighbour that made another call
    // The thread's own.
    uint64_t seen_call = 0;
    int quiet_pulses = INT32_MAX;
    bool is_held_elsewhere = false;
    bool is_told = false;  // so, in this pulse
  };

  // Work that may block, and so has a thread of its own: a late pulse would make the process look stopped.
  class Errand {
   public:
    ~Errand() {
      if (thread_.joinable()) thread_.join();
    }
    // Unless it is under way.
    void start(const char* name, const std::function<void()>& work);

   private:
    std::atomic<bool> is_under_way_{false};
    std::thread thread_;
  };

  void visit_posts(const std::function<void(Post&)>& visitor);
  void run();
  void pulse();
  static void compare_if_quiet(Post& post);
  static void do_chores(Post& post);
  void answer(uint32_t question);
  Beacon& beacon() const { return *reinterpret_cast<Beacon*>(header_.data()); }

  const Descriptor file_;
  const Mapping header_;
  std::mutex mutex_;
  std::condition_variable visit_ended_;
  std::list<Post> posts_;
  std::atomic<bool> is_closing_{false};
  Errand answering_, chores_;
  std::thread thread_;
};

}  // namespace sennit
