// The part of a communicator's shared memory that is about the ranks, not their data: who is alive, who sleeps, which
// calls each made, and the first failure. All zeros is a fresh board.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <string>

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

  Entry& entry(int rank) const { return entries_[rank]; }
  Entry& own() const { return *own_; }
  // "rank 2 (node-b, pid 4411)"
  std::string describe(int rank) const;

  // Returns the call's sequence number.
  uint64_t record(const RecordedCall& call) {
    const uint64_t sequence = own_->latest_call.load(std::memory_order_relaxed) + 1;
    Entry::Record& slot = own_->history[sequence % kHistory];
    slot.sequence.store(0, std::memory_order_relaxed);
    slot.kind.store(call.kind, std::memory_order_release);
    slot.bytes.store(call.bytes, std::memory_order_release);
    slot.sequence.store(sequence, std::memory_order_release);
    own_->latest_call.store(sequence, std::memory_order_release);
    return sequence;
  }
  // Empty if the rank has not made that call yet, or has forgotten it.
  std::optional<RecordedCall> recorded(int rank, uint64_t sequence) const;

  // Non-zero once any rank has published a failure.
  const std::atomic<uint32_t>& failure_word() const { return header_->failure; }
  bool failed() const { return header_->failure.load(std::memory_order_seq_cst) != 0; }
  // Only the first counts. Any thread.
  void publish_failure(const Error& error);
  // Requires failed().
  Error failure() const;

  // Any thread, and more than once.
  void leave();
  bool is_gone(int rank) const { return entry(rank).left.load() || entry(rank).lifeline.owner_died(); }

 private:
  struct alignas(128) Header {
    std::atomic<uint32_t> failure;  // the rank above the status's byte
  };

  void wake_all() const;

  Header* header_;
  Entry* entries_;
  Entry* own_;
  int rank_;
  int size_;
  std::mutex publishing_;
  Lifeline lifeline_;
};

}  // namespace sennit
