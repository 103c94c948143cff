// One rank of a communicator: its parts, and its life from forming to leaving.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "base/process.h"
#include "collectives/selection.h"
#include "control/board.h"
#include "control/offer.h"
#include "control/rank_claim.h"
#include "kernels/host/executor.h"
#include "runtime/options.h"
#include "runtime/planner.h"
#include "runtime/turns.h"
#include "runtime/windows.h"

// A Communicator, or a Forming that leads to one.
struct sennit_comm_s {
  static constexpr uint32_t kForming = UINT32_MAX;
  // One comparison with fork_generation thus shows that it is a Communicator, and this process's.
  const uint32_t usable_in_generation;
};

namespace sennit {

namespace gpu {
class Attachment;
}

class Sentry;
class Tracer;

struct PremulSum {
  sennit_op handle;
  Type type;
  bool is_on_device;
  uint64_t scalar;  // as Binding::scalar
};

class Communicator : public sennit_comm_s {
 public:
  struct Parts {
    int rank;
    Options options;
    Selection::Inputs agreed;
    std::shared_ptr<shm::Segment> segment;
    std::unique_ptr<Board> board;
    std::unique_ptr<net::Network> network;  // null on one machine
    std::vector<shm::Neighbour> neighbours;
    std::optional<RankGraph> graph;
    int ranks_per_cpu;
    Ticket identity;
    std::shared_ptr<Sentry> sentry;
    std::shared_ptr<Tracer> tracer;
  };
  // It owns itself until close().
  static Communicator* create(Parts parts);
  explicit Communicator(Parts parts);
  ~Communicator();

  // These two wait for one that is forming. They throw if that fails, and for a null handle or one from before a fork.
  static std::shared_ptr<Communicator> from(sennit_comm handle);
  static Communicator& enter_by(sennit_comm handle, Turns::User user) {
    if (handle == nullptr || handle->usable_in_generation != fork_generation.load(std::memory_order_relaxed))
        [[unlikely]]
      return enter_indirectly(handle, user);
    static_cast<Communicator*>(handle)->enter(user);
    return *static_cast<Communicator*>(handle);
  }

  // Throws if another thread is using it.
  void enter(Turns::User user) {
    if (!turns.try_enter(user)) [[unlikely]]
      refuse_overlap();
  }
  // Waits for the queued calls. Requires having entered.
  void drain() {
    if (!turns.is_drained()) [[unlikely]]
      turns.drain(board);
  }
  void throw_if_failed() {
    if (board.failed()) [[unlikely]]
      throw_failure();
  }
  void interrupt(const char* verb);
  // How often this rank has called that.
  uint32_t interruptions() const { return interruptions_; }
  // Leaves, and gives up the handle's share of the ownership. Queued work and open groups may hold others.
  void close();

  std::shared_ptr<Communicator> share() const { return weak_self_.lock(); }
  const std::shared_ptr<shm::Segment>& segment() const { return segment_; }
  // Null until the rank has a GPU. Any thread.
  gpu::Attachment* attachment() const { return attachment_.load(std::memory_order_acquire); }
  void adopt(gpu::Attachment& attachment) { attachment_.store(&attachment, std::memory_order_release); }
  size_t slot_bytes() const { return segment_->layout().slot_bytes; }
  // " on "name"", or nothing.
  std::string on_name() const;

  const int rank;
  const int size;
  const int ranks_per_cpu;
  const bool shares_process;  // with another rank
  const Options options;
  const Ticket identity;  // the same on all ranks
  const std::shared_ptr<Sentry> sentry;
  const std::shared_ptr<Tracer> tracer;  // null unless something traces

 private:
  [[gnu::cold]] static Communicator& enter_indirectly(sennit_comm handle, Turns::User user);
  [[noreturn]] void refuse_overlap() const;
  [[noreturn]] void throw_failure();

  std::atomic<uint32_t> interruptions_{0};
  std::atomic<bool> closed_{false};
  std::atomic<gpu::Attachment*> attachment_{nullptr};
  std::shared_ptr<Communicator> self_;
  std::weak_ptr<Communicator> weak_self_;
  const std::shared_ptr<shm::Segment> segment_;
  const std::unique_ptr<Board> owned_board_;

 public:
  Board& board;
  const std::unique_ptr<net::Network> network;
  Turns turns;
  RankClaim claim;
  std::mutex saving_record;
  std::atomic<bool> has_saved_record{false};
  std::atomic<bool> is_aborted{false};  // set before the abort waits for calls to return
  std::atomic<bool> has_warned_of_deadlock{false};
  // These two are set before the program has the communicator.
  std::vector<int> parent_ranks;
  std::shared_ptr<sennit_comm_s> outer_handle;

  // For the thread that has entered.
  const Selection selection;
  uint64_t tag = 0;
  Planner planner;
  Windows windows;
  std::vector<PremulSum> created_ops;
  std::vector<Extent> input_extents, output_extents, sorted_extents;  // room for an uneven call's blocks

  // For the thread whose turn it is to run.
  host::Executor executor;
  Algorithm latest_algorithm{};
  bool latest_was_on_gpu = false;
};

// Holds a communicator for one API call.
class Entered {
 public:
  explicit Entered(sennit_comm handle) : comm_(&Communicator::enter_by(handle, Turns::User::kCall)) {}
  ~Entered() { leave(); }
  Entered(const Entered&) = delete;
  Entered& operator=(const Entered&) = delete;

  // An abort may free the communicator at once, unless something holds a share of it.
  void leave() {
    if (comm_ != nullptr) std::exchange(comm_, nullptr)->turns.exit();
  }
  Communicator& operator*() const { return *comm_; }
  Communicator* operator->() const { return comm_; }

 private:
  Communicator* comm_;
};

}  // namespace sennit
