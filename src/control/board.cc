#include "control/board.h"

#include <unistd.h>

#include <algorithm>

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

std::string Board::describe(int rank) const { return fmt::format("rank {} ({})", rank, whereabouts(rank)); }

std::string Board::whereabouts(int rank) const {
  return is_remote(rank) ? hosts_[rank] : fmt::format("{}, pid {}", host_name(), entry(rank).pid);
}

void Board::mirror_call(int rank, uint64_t sequence, const RecordedCall& call) const {
  Entry::Record& slot = entry(rank).history[sequence % kHistory];
  if (is_remote(rank) && slot.sequence < sequence) write(slot, sequence, call);
}

void Board::mirror_standing(int rank, const Standing& standing) {
  if (!is_remote(rank)) return;
  const std::lock_guard lock(hearing_);
  // News takes different ways, and may overtake.
  if (standing.latest.sequence < entry(rank).latest_call) return;
  heard_standings_[rank] = {standing, now_seconds()};
  entry(rank).latest_call = standing.latest.sequence;
  entry(rank).successor = std::max(entry(rank).successor.load(), standing.successor);
}

void Board::mirror_silence(int rank, Condition condition) {
  if (!is_remote(rank)) return;
  const std::lock_guard lock(hearing_);
  Heard& heard = heard_standings_[rank];
  heard.standing.condition = condition;
  heard.at = now_seconds();
}

void Board::mirror_leaving(int rank) const {
  if (is_remote(rank)) entry(rank).left = true;
}

void Board::mirror_death(int rank) const {
  if (is_remote(rank)) entry(rank).lifeline.word = FUTEX_OWNER_DIED;
}

std::optional<RecordedCall> Board::read(std::span<const Entry::Record> ring, uint64_t sequence) {
  const Entry::Record& slot = ring[sequence % ring.size()];
  if (sequence == 0 || slot.sequence.load() != sequence) return std::nullopt;
  const RecordedCall call{slot.kind.load(), slot.bytes.load(), slot.tag.load()};
  if (slot.sequence.load() != sequence) return std::nullopt;
  return call;
}

std::optional<RecordedCall> Board::recorded(int rank, uint64_t sequence) const {
  return read(entry(rank).history, sequence);
}

NumberedCall Board::newest(std::span<const Entry::Record> ring, const std::atomic<uint64_t>& latest) {
  for (uint64_t sequence = latest; sequence != 0; sequence = latest) {
    if (const auto call = read(ring, sequence)) return {sequence, *call};
  }
  return {};
}

std::vector<NumberedCall> Board::remembered(std::span<const Entry::Record> ring, uint64_t latest) {
  std::vector<NumberedCall> calls;
  for (; const auto call = read(ring, latest); --latest) calls.push_back({latest, *call});
  return calls;
}

void Board::note_stall(const Stall& stall) {
  const std::lock_guard lock(stalling_);
  if (!failed()) own_->stall.store(stall);
}

Standing Board::standing_here(const Entry& entry) const {
  Standing standing{.successor = entry.successor,
                    .birth = entry.birth,
                    .latest = newest(entry.history, entry.latest_call),
                    .latest_transfer = newest(entry.transfers, entry.latest_transfer),
                    .waited_nanoseconds = entry.waited_nanoseconds,
                    .stall = entry.stall.load(),
                    .elsewhere = entry.elsewhere.load()};
  for (const Entry::Count& count : entry.counts) standing.bytes += count.bytes;
  const double pulse = entry.pulse;
  const bool is_stopped = &entry != own_ && pulse != 0 && now_seconds() > pulse + 3 * kSecondsBetweenPulses;
  standing.condition = is_stopped ? Condition::kStopped : standing.stall ? Condition::kWaiting : Condition::kRunning;
  return standing;
}

Standing Board::standing(int rank) const {
  constexpr double kLifeOfNews = 2;
  Standing standing;
  if (!is_remote(rank)) {
    standing = standing_here(entry(rank));
  } else if (const std::lock_guard lock(hearing_); heard_standings_.contains(rank)) {
    const Heard& heard = heard_standings_.at(rank);
    standing = heard.standing;
    if (now_seconds() > heard.at + kLifeOfNews) standing.condition = Condition::kUnknown;
  }
  if (is_gone(rank)) standing.condition = entry(rank).left ? Condition::kLeft : Condition::kDead;
  return standing;
}

std::vector<Standing> Board::standings() const {
  std::vector<Standing> all(size_);
  for (int rank = 0; rank < size_; ++rank) all[rank] = standing(rank);
  return all;
}

void Board::publish_failure(const Error& error) {
  const std::lock_guard lock(publishing_);
  if (!failed()) {
    store_text(own_->failure_text, error.what());
    for (const int rank : error.culprits()) {
      if (rank >= 0 && rank < size_) own_->culprits[rank / 8] |= 1U << rank % 8;
    }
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
    return {SENNIT_ERROR_REMOTE, fmt::format("{} failed: {}", describe(reporter), text), {reporter}};
  }
  std::vector<int> culprits;
  for (int other = 0; other < size_; ++other) {
    if ((entry(reporter).culprits[other / 8] >> other % 8 & 1) != 0) culprits.push_back(other);
  }
  return {status, text, std::move(culprits)};
}

void Board::leave() {
  if (!own_->left.exchange(true)) wake_all();
}

void Board::wake_all() const {
  for (int rank = 0; rank < size_; ++rank) wake_if_asleep(entries_[rank].asleep);
}

}  // namespace sennit
