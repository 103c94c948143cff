// The part of a communicator's shared memory that is about the ranks, not their data: who is alive, who sleeps, which
// calls each made, and the first failure. All zeros is a fresh board. For ranks on other machines each rank has private
// entries, which hold what it has heard of them.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <string>

#include "base/descriptor.h"
#include "base/error.h"
#include "control/lifeline.h"

namespace sennit {

// A call as the recorder keeps it. Sequence numbers start at 1.
struct RecordedCall {
  uint64_t kind;
  uint64_t bytes;
  auto operator<=>(const RecordedCall&) const = default;
};

class Board {
 public:
  static constexpr uint64_t kHistory = 128;  // more than a sender can run ahead of its receiver

  // Each part has one writer, its rank, except that a waker clears `asleep`.
  struct Entry {
    alignas(128) std::atomic<uint32_t> asleep;
    alignas(128) std::atomic<bool> yielding;
    alignas(128) std::atomic<uint32_t> borrowing;
    std::atomic<uint64_t> latest_call;
    // `sequence` is 0 while the other two change.
    struct alignas(32) Record {
      std::atomic<uint64_t> sequence, kind, bytes;
    } history[kHistory];
    alignas(128) LifelineMemory lifeline;
    std::atomic<bool> left;
    int32_t pid;
    char failure_text[1024];  // complete before `failure` names this rank
  };

  static size_t bytes_for(int size) { return sizeof(Header) + size * sizeof(Entry); }
  Board(std::byte* memory, int rank, int size);

  // Before any other use.
  void place_elsewhere(int rank, int pid, std::string host);
  bool is_remote(int rank) const { return !hosts_.empty() && !hosts_[rank].empty(); }

  Entry& entry(int rank) const { return (is_remote(rank) ? heard_ : entries_)[rank]; }
  // Those in shared memory, which outlive the board. A remote rank's stays blank.
  const Entry* shared_entries() const { return entries_; }
  Entry& own() const { return *own_; }
  // "rank 2 (node-b, pid 4411)"
  std::string describe(int rank) const;

  // Returns the call's sequence number.
  uint64_t record(const RecordedCall& call) {
    const uint64_t sequence = own_->latest_call.load(std::memory_order_relaxed) + 1;
    write(*own_, sequence, call);
    own_->latest_call.store(sequence, std::memory_order_release);
    return sequence;
  }
  // Empty if the rank has not made that call yet, or has forgotten it.
  std::optional<RecordedCall> recorded(int rank, uint64_t sequence) const;

  // News of a remote rank, from one thread. They do nothing for a rank on this machine.
  void mirror_call(int rank, uint64_t sequence, const RecordedCall& call) const;
  void mirror_latest_call(int rank, uint64_t sequence) const;
  void mirror_leaving(int rank) const;
  void mirror_death(int rank) const;

  // Non-zero once any rank has published a failure.
  const std::atomic<uint32_t>& failure_word() const { return header_->failure; }
  bool failed() const { return header_->failure.load(std::memory_order_seq_cst) != 0; }
  // Only the first counts. Any thread.
  void publish_failure(const Error& error);
  // `listener` runs whenever this rank publishes one, or tries to.
  void on_failure(std::function<void()> listener);
  // Both require failed().
  Error failure() const { return failure_seen_by(rank_); }
  Error failure_as_others_see_it() const { return failure_seen_by(-1); }

  // Any thread, and more than once.
  void leave();
  bool is_gone(int rank) const { return entry(rank).left.load() || entry(rank).lifeline.owner_died(); }

 private:
  struct alignas(128) Header {
    std::atomic<uint32_t> failure;  // the rank above the status's byte
  };

  static void write(Entry& entry, uint64_t sequence, const RecordedCall& call) {
    Entry::Record& slot = entry.history[sequence % kHistory];
    slot.sequence.store(0, std::memory_order_relaxed);
    slot.kind.store(call.kind, std::memory_order_release);
    slot.bytes.store(call.bytes, std::memory_order_release);
    slot.sequence.store(sequence, std::memory_order_release);
  }
  Error failure_seen_by(int rank) const;
  void wake_all() const;

  Header* header_;
  Entry* entries_;
  Entry* own_;
  int rank_;
  int size_;
  std::mutex publishing_;
  std::function<void()> failure_listener_;
  std::vector<std::string> hosts_;  // by rank, and empty for this machine
  Mapping heard_memory_;
  Entry* heard_ = nullptr;
  Lifeline lifeline_;
};

}  // namespace sennit
