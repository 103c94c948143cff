// NCCL's groups. All work passes through one: a call outside any is a group by itself.
#pragma once

#include <functional>
#include <vector>

#include "job.h"

namespace sennit::nccl {

// A collective, a send or a receive.
struct Call {
  enum class Kind {
    kAllReduce,
    kReduce,
    kReduceScatter,
    kBroadcast,
    kAllGather,
    kAllToAll,
    kGather,
    kScatter,
    kSend,
    kRecv
  };

  Kind kind;
  const void* input;
  void* output;
  size_t count;
  DataType type;
  Op op;
  int root;  // or peer
  Stream stream;
};

// Calls are held back until the end, so that a group of one needs none of Sennit's.
class Group {
 public:
  static Group& of_this_thread();

  // Runs `body` inside a group. As in NCCL, its failure makes the outermost end fail and launch nothing.
  template <class Body>
  static Result enclose(const char* function, const Body& body) {
    return guarded(function, [&] {
      Group& group = of_this_thread();
      group.start();
      try {
        body(group);
      } catch (...) {
        group.refuse(current_failure());
      }
      return group.end();
    });
  }

  void start() { ++depth_; }
  // kInProgress if it has left jobs running.
  Result end();
  void end_without_calls();

  void add(Communicator::Share comm, const Call& call);
  void add(Job job) { jobs_.push_back(std::move(job)); }
  // Runs `action` once the calls and jobs so far are launched or dropped.
  void afterwards(std::function<void()> action);

 private:
  [[noreturn]] void refuse(Failure failure);
  bool leave();
  void launch_calls();
  void clear();

  int depth_ = 0;
  std::optional<Failure> refusal_;
  std::vector<Job> jobs_;
  std::vector<std::pair<Communicator::Share, Call>> calls_;
  std::vector<std::function<void()>> afterwards_;
};

}  // namespace sennit::nccl
