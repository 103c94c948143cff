// The part of a communicator's shared memory that is about the ranks, not their data: who is alive, who sleeps, which
// calls each made, and the first failure. All zeros is a fresh board. For ranks on other machines each rank has private
// entries, which hold what it has heard of them.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "base/descriptor.h"
#include "base/error.h"
#include "control/lifeline.h"
#include "control/published.h"
#include "control/standing.h"

namespace sennit {

class Board {
 public:
  static constexpr uint64_t kHistory = 128;  // more than a sender can run ahead of its receiver

  static constexpr uint64_t kTransferHistory = 32;
  static constexpr int kMostRanks = 1024;
  static constexpr double kSecondsBetweenPulses = 0.2;

  // Each part has one writer, its rank, except that a waker clears `asleep`, and that `succession` is contested.
  struct Entry {
    alignas(128) std::atomic<uint32_t> asleep;
    alignas(128) std::atomic<bool> yielding;
    alignas(128) std::atomic<uint32_t> borrowing;
    std::atomic<uint64_t> latest_call, latest_transfer, waited_nanoseconds;
    struct Count {
      std::atomic<uint64_t> calls, bytes;
    } counts[14];  // by the lowest byte of a call's kind
    // `sequence` is 0 while the others change.
    struct alignas(32) Record {
      std::atomic<uint64_t> sequence, kind, bytes, tag;
    } history[kHistory], transfers[kTransferHistory];
    alignas(128) LifelineMemory lifeline;
    std::atomic<bool> left;
    std::atomic<Successor> successor;
    std::atomic<Birth> birth;
    int32_t pid;
    std::atomic<double> pulse;         // when its process was last seen to run
    std::atomic<uint64_t> succession;  // see Muster::confirm()
    Published<Stall> stall;
    Published<Elsewhere> elsewhere;
    // These two are complete before `failure` names this rank.
    char failure_text[1024];
    uint8_t culprits[kMostRanks / 8];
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

  // "node-b, pid 4411"
  std::string whereabouts(int rank) const;

  // These two return the call's number. `bytes` is what it counts for.
  uint64_t record(const RecordedCall& call, uint64_t bytes) {
    return append(own_->history, own_->latest_call, call, bytes);
  }
  uint64_t record_transfer(const RecordedCall& call, uint64_t bytes) {
    return append(own_->transfers, own_->latest_transfer, call, bytes);
  }
  // Empty if the rank has not made that call yet, or has forgotten it.
  std::optional<RecordedCall> recorded(int rank, uint64_t sequence) const;
  // What this rank remembers, the newest first.
  std::vector<NumberedCall> own_calls() const { return remembered(own_->history, own_->latest_call); }
  std::vector<NumberedCall> own_transfers() const { return remembered(own_->transfers, own_->latest_transfer); }

  // Any thread. After a failure the stall stays as it was, for the record.
  void note_stall(const Stall& stall);
  void note_waiting(double seconds) const {
    own_->waited_nanoseconds.fetch_add(static_cast<uint64_t>(seconds * 1e9), std::memory_order_relaxed);
  }
  // What was heard of a remote rank keeps its condition only for a moment.
  Standing standing(int rank) const;
  std::vector<Standing> standings() const;

  // News of a remote rank: the first from one thread, the rest from any. They do nothing for a rank on this machine.
  void mirror_call(int rank, uint64_t sequence, const RecordedCall& call) const;
  void mirror_standing(int rank, const Standing& standing);
  void mirror_silence(int rank, Condition condition);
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

  struct Heard {
    Standing standing;
    double at = 0;
  };

  static void write(Entry::Record& slot, uint64_t sequence, const RecordedCall& call) {
    slot.sequence.store(0, std::memory_order_relaxed);
    slot.kind.store(call.kind, std::memory_order_release);
    slot.bytes.store(call.bytes, std::memory_order_release);
    slot.tag.store(call.tag, std::memory_order_release);
    slot.sequence.store(sequence, std::memory_order_release);
  }
  template <size_t kLength>
  uint64_t append(Entry::Record (&ring)[kLength], std::atomic<uint64_t>& latest, const RecordedCall& call,
                  uint64_t bytes) {
    constexpr auto kRelaxed = std::memory_order_relaxed;
    Entry::Count& count = own_->counts[call.kind & 0xff];
    count.calls.store(count.calls.load(kRelaxed) + 1, kRelaxed);
    count.bytes.store(count.bytes.load(kRelaxed) + bytes, kRelaxed);
    const uint64_t sequence = latest.load(kRelaxed) + 1;
    write(ring[sequence % kLength], sequence, call);
    latest.store(sequence, std::memory_order_release);
    return sequence;
  }
  static std::optional<RecordedCall> read(std::span<const Entry::Record> ring, uint64_t sequence);
  static NumberedCall newest(std::span<const Entry::Record> ring, const std::atomic<uint64_t>& latest);
  static std::vector<NumberedCall> remembered(std::span<const Entry::Record> ring, uint64_t latest);
  Standing standing_here(const Entry& entry) const;
  Error failure_seen_by(int rank) const;
  void wake_all() const;

  Header* header_;
  Entry* entries_;
  Entry* own_;
  int rank_;
  int size_;
  std::mutex publishing_, stalling_;
  std::function<void()> failure_listener_;
  std::vector<std::string> hosts_;  // by rank, and empty for this machine
  Mapping heard_memory_;
  Entry* heard_ = nullptr;
  mutable std::mutex hearing_;
  std::map<int, Heard> heard_standings_;
  Lifeline lifeline_;
};

}  // namespace sennit
