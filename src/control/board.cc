#include "control/board.h"

#include <unistd.h>

#include "base/process.h"
#include "base/wait.h"

namespace sennit {

Board::Board(std::byte* memory, int rank, int size)
    : header_(reinterpret_cast<Header*>(memory)),
      entries_(reinterpret_cast<Entry*>(memory + sizeof(Header))),
      own_(entries_ + rank),
      rank_(rank),
      size_(size),
      lifeline_(own_->lifeline) {
  own_->pid = getpid();
}

void Board::place_elsewhere(int rank, int pid, std::string host) {
  if (hosts_.empty()) {
    heard_memory_ = Mapping::private_memory(size_ * sizeof(Entry));
    heard_ = reinterpret_cast<Entry*>(heard_memory_.data());
    hosts_.resize(size_);
  }
  hosts_[rank] = fmt::format("{}, pid {}", std::move(host), pid);
}

std::string Board::describe(int rank) const {
  if (is_remote(rank)) return fmt::format("rank {} ({})", rank, hosts_[rank]);
  return fmt::format("rank {} ({}, pid {})", rank, host_name(), entry(rank).pid);
}

void Board::mirror_call(int rank, uint64_t sequence, const RecordedCall& call) const {
  if (is_remote(rank) && entry(rank).history[sequence % kHistory].sequence < sequence)
    write(entry(rank), sequence, call);
}

void Board::mirror_latest_call(int rank, uint64_t sequence) const {
  if (is_remote(rank) && entry(rank).latest_call < sequence) entry(rank).latest_call = sequence;
}

void Board::mirror_leaving(int rank) const {
  if (is_remote(rank)) entry(rank).left = true;
}

void Board::mirror_death(int rank) const {
  if (is_remote(rank)) entry(rank).lifeline.word = FUTEX_OWNER_DIED;
}

std::optional<RecordedCall> Board::recorded(int rank, uint64_t sequence) const {
  const Entry::Record& slot = entry(rank).history[sequence % kHistory];
  if (slot.sequence.load() != sequence) return std::nullopt;
  const RecordedCall call{slot.kind.load(), slot.bytes.load()};
  if (slot.sequence.load() != sequence) return std::nullopt;
  return call;
}

void Board::publish_failure(const Error& error) {
  const std::lock_guard lock(publishing_);
  if (!failed()) {
    store_text(own_->failure_text, error.what());
    uint32_t none = 0;
    header_->failure.compare_exchange_strong(none, static_cast<uint32_t>(rank_ << 8 | error.status()));
    wake_all();
  }
  if (failure_listener_) failure_listener_();
}

void Board::on_failure(std::function<void()> listener) {
  const std::lock_guard lock(publishing_);
  failure_listener_ = std::move(listener);
}

Error Board::failure_seen_by(int rank) const {
  const uint32_t word = header_->failure.load();
  const auto reporter = static_cast<int>(word >> 8);
  const auto status = static_cast<sennit_status>(word & 0xff);
  const char* text = entry(reporter).failure_text;
  if (reporter != rank &&
      (status == SENNIT_ERROR_SYSTEM || status == SENNIT_ERROR_INTERNAL || status == SENNIT_ERROR_DEVICE)) {
    return {SENNIT_ERROR_REMOTE, fmt::format("{} failed: {}", describe(reporter), text)};
  }
  return {status, text};
}

void Board::leave() {
  if (!own_->left.exchange(true)) wake_all();
}

void Board::wake_all() const {
  for (int rank = 0; rank < size_; ++rank) wake_if_asleep(entries_[rank].asleep);
}

}  // namespace sennit
