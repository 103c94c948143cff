// A thread that runs queued work in order.
#pragma once

#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>
#include <thread>

#include "runtime/batch.h"

struct sennit_host_stream_s {};

namespace sennit {

// Any thread.
class HostStream : public sennit_host_stream_s, public std::enable_shared_from_this<HostStream> {
 public:
  // The point after the work queued so far.
  struct Mark {
    std::shared_ptr<HostStream> stream;
    uint64_t position;

    void await() const;
  };

  struct Work {
    std::vector<Mark> after;
    Batch batch;
    sennit_callback callback = nullptr;
    void* user_data = nullptr;
  };
  // Holds one Work. Finished ones are reused, and splicing cannot fail.
  using Slip = std::list<Work>;

  // It owns itself until close().
  static HostStream* create();
  // Throws for a null handle, or one from before a fork.
  static HostStream& from(sennit_host_stream handle);
  bool is_inherited() const { return generation_ != fork_generation.load(std::memory_order_relaxed); }

  Slip take_slip();
  Mark submit(Slip slip);
  Mark mark();

  // Throws if this is the stream's own thread, which would wait for itself.
  void require_other_thread() const;
  // These throw the first failure since the last synchronize(). query() is false while work is queued.
  void synchronize();
  bool query();
  void close();

 private:
  void serve();
  void perform(Work& work);

  const uint32_t generation_ = fork_generation;
  std::shared_ptr<HostStream> self_;
  std::mutex mutex_;
  std::condition_variable work_arrived_, work_finished_;
  Slip queue_, spares_;
  uint64_t submitted_ = 0;
  uint64_t finished_ = 0;
  bool closing_ = false;
  std::optional<Error> failure_;
  std::thread thread_;
};

}  // namespace sennit
