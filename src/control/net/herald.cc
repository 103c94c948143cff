#include "control/net/herald.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <algorithm>
#include <cmath>

#include "base/wait.h"
#include "control/socket.h"

namespace sennit::net {
namespace {

constexpr size_t kLongestNews = 8192, kRememberedSurveys = 1024, kBytesOfAReceipt = 8192;
constexpr double kBetweenTicks = 0.1, kBetweenQuestions = 0.2, kLifeOfASurvey = 0.03, kSecondsForASurvey = 0.5;

// The rank's standing follows.
struct Report {
  uint64_t rank;
  uint64_t number;
  NumberedCall wanted;
};

Frame verdict_frame(const Error& error) {
  std::string body = bytes_of(static_cast<uint16_t>(error.culprits().size()));
  for (const int rank : error.culprits()) body += bytes_of(static_cast<uint16_t>(rank));
  return {FrameType::kVerdict, body + failure_frame(error).body};
}

Error verdict_in(std::string_view body) {
  std::vector<int> culprits(take<uint16_t>(body).value_or(0));
  for (int& rank : culprits) rank = take<uint16_t>(body).value_or(UINT16_MAX);
  const Error error = failure_in({FrameType::kFailure, std::string(body)});
  return {error.status(), error.what(), std::move(culprits)};
}

// A stopped process's kernel still answers these probes, so only a lost machine or network trips them.
void watch_for_silence(const Descriptor& socket, double seconds) {
  const auto set = [&](int level, int option, int value) {
    setsockopt(socket.get(), level, option, &value, sizeof value);
  };
  const int interval = std::max(1, static_cast<int>(seconds / 4));
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, interval);
  set(IPPROTO_TCP, TCP_KEEPINTVL, interval);
  set(IPPROTO_TCP, TCP_USER_TIMEOUT, static_cast<int>(seconds * 1000));
}

}  // namespace

std::string encode_standing(const Standing& standing) {
  std::string bytes = bytes_of(standing);
  return bytes.erase(bytes.find_last_not_of('\0') + 1);
}

Standing decode_standing(std::string_view bytes) {
  Standing standing;
  bytes.copy(reinterpret_cast<char*>(&standing), sizeof standing);
  return standing;
}

Herald::Herald(Board& board, int rank, int size, double seconds_to_cut_off, Tick tick)
    : board_(board),
      rank_(rank),
      seconds_to_cut_off_(seconds_to_cut_off),
      tick_(std::move(tick)),
      news_(size),
      thread_(start_thread("sennit-herald", [this] { run(); })) {}

void Herald::close() {
  if (!thread_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    is_closing_ = true;
  }
  bell_.ring();
  thread_.join();
  const std::lock_guard lock(mutex_);
  try {
    spread_failure();
    if (board_.own().left) spread({FrameType::kFarewell, history()}, nullptr);
  } catch (const std::bad_alloc&) {  // the peers take it for a death
  }
  neighbours_.clear();
}

void Herald::adopt(int peer, Descriptor socket) {
  watch_for_silence(socket, seconds_to_cut_off_);
  const std::lock_guard lock(mutex_);
  neighbours_.push_back({peer, {std::move(socket), kLongestNews}});
  news_[peer].is_known = true;
  has_spread_failure_ = false;
  bell_.ring();
}

bool Herald::knows(int peer) {
  const std::lock_guard lock(mutex_);
  return news_[peer].is_known;
}

double Herald::gone_since(int peer) {
  const std::lock_guard lock(mutex_);
  return news_[peer].gone_at;
}

void Herald::ask(int peer, double seconds) {
  std::unique_lock lock(mutex_);
  News& news = news_[peer];
  const auto neighbour = std::ranges::find(neighbours_, peer, &Neighbour::rank);
  if (neighbour == neighbours_.end() || (seconds == 0 && now_seconds() < news.answered_at + kBetweenQuestions)) return;
  if (!std::exchange(news.is_asked, true)) neighbour->line.post({FrameType::kAsk, ""});
  if (seconds == 0) return;
  heard_.wait_for(lock, std::chrono::duration<double>(seconds),
                  [&] { return !news.is_asked || board_.is_gone(peer) || board_.failed(); });
}

std::vector<int> Herald::survey(uint64_t sequence) {
  std::unique_lock lock(mutex_);
  // Ranks that are stuck together ask together, and one survey serves them all.
  if (sequence != surveyed_sequence_ || now_seconds() > surveyed_at_ + kLifeOfASurvey) {
    const uint64_t number = surveys_.empty() ? 1 : surveys_.rbegin()->first + 1;
    hear_survey({FrameType::kSurvey, bytes_of(number) + bytes_of(sequence)}, nullptr);
  }
  std::vector<int> silent;
  heard_.wait_for(lock, std::chrono::duration<double>(kSecondsForASurvey), [&, since = surveyed_at_] {
    silent.clear();
    for (int rank = 0; rank < std::ssize(news_); ++rank) {
      if (board_.is_remote(rank) && news_[rank].reported_at < since && !board_.is_gone(rank)) silent.push_back(rank);
    }
    return board_.failed() || is_closing_ ||
           std::ranges::all_of(silent, [&](int rank) { return board_.standing(rank).is_silent(); });
  });
  return silent;
}

void Herald::run() {
  std::vector<pollfd> watched;
  for (double tick_at = now_seconds() + kBetweenTicks;;) {
    try {
      std::optional<int> cut_off;
      {
        const std::lock_guard lock(mutex_);
        if (is_closing_) return;
        attend();
        cut_off = cut_off_;
        watched = {bell_.watch()};
        for (const Neighbour& neighbour : neighbours_) watched.push_back(neighbour.line.watch());
      }
      heard_.notify_all();
      if (now_seconds() >= tick_at) {
        tick_at = now_seconds() + kBetweenTicks;
        tick_(cut_off);
      }
    } catch (const std::bad_alloc&) {  // the next turn tries again
    }
    poll(watched.data(), watched.size(), milliseconds_until(tick_at));
    if (!watched.empty() && watched[0].revents != 0) bell_.silence();
  }
}

void Herald::attend() {
  for (Neighbour& neighbour : neighbours_) {
    neighbour.line.flush();
    while (const std::optional<Frame> frame = neighbour.line.try_receive()) hear(neighbour, *frame);
  }
  for (auto neighbour = neighbours_.begin(); neighbour != neighbours_.end();) {
    if (neighbour->line.ending().empty()) {
      ++neighbour;
      continue;
    }
    const Neighbour ended = std::move(*neighbour);
    neighbour = neighbours_.erase(neighbour);
    note_ending(ended);
  }
  spread_failure();
}

void Herald::hear(Neighbour& from, const Frame& frame) {
  std::string_view body = frame.body;
  switch (frame.type) {
    case FrameType::kVerdict:
      return board_.publish_failure(verdict_in(body));
    case FrameType::kAsk:
      spread_failure();  // the asker takes an answer without one for proof that there is none
      return from.line.post({FrameType::kHistory, history()});
    case FrameType::kHistory:
      return hear_history(from.rank, body);
    case FrameType::kSurvey:
      give_receipt(from, frame);
      return hear_survey(frame, &from);
    case FrameType::kReport:
      give_receipt(from, frame);
      return hear_report(frame, from);
    case FrameType::kReceipt:
      from.unreceipted_out -= std::min(from.unreceipted_out, take<size_t>(body).value_or(0));
      return send_held_back(from);
    case FrameType::kDeath:
      return note_death(take<int32_t>(body).value_or(-1), &from);
    case FrameType::kFarewell:
      hear_history(from.rank, body);
      news_[from.rank].gone_at = now_seconds();
      return board_.mirror_leaving(from.rank);
    default:
      return;
  }
}

std::string Herald::history() const {
  const Standing standing = board_.standing(rank_);
  const std::vector<NumberedCall> calls = board_.own_calls();
  std::string body = bytes_of(calls.size());
  for (const NumberedCall& call : calls) body += bytes_of(call);
  return body + encode_standing(standing);
}

void Herald::hear_history(int rank, std::string_view body) {
  for (size_t left = take<size_t>(body).value_or(0); left > 0; --left) {
    const std::optional<NumberedCall> numbered = take<NumberedCall>(body);
    if (!numbered) return;
    board_.mirror_call(rank, numbered->sequence, numbered->call);
  }
  board_.mirror_standing(rank, decode_standing(body));
  news_[rank].is_asked = false;
  news_[rank].answered_at = now_seconds();
}

void Herald::hear_survey(const Frame& frame, const Neighbour* from) {
  std::string_view body = frame.body;
  const uint64_t number = take<uint64_t>(body).value_or(0), sequence = take<uint64_t>(body).value_or(0);
  if (!surveys_.emplace(number, sequence).second) return;
  if (surveys_.size() > kRememberedSurveys) surveys_.erase(surveys_.begin());
  surveyed_sequence_ = sequence;
  surveyed_at_ = now_seconds();
  gossip(-1, frame, from);
  const Standing standing = board_.standing(rank_);
  Report report{static_cast<uint64_t>(rank_), ++reports_, {}};
  if (const auto call = board_.recorded(rank_, sequence)) report.wanted = {sequence, *call};
  gossip(rank_, {FrameType::kReport, bytes_of(report) + encode_standing(standing)}, nullptr);
}

void Herald::hear_report(const Frame& frame, const Neighbour& from) {
  std::string_view body = frame.body;
  const std::optional<Report> report = take<Report>(body);
  if (!report || report->rank >= news_.size() || report->number <= news_[report->rank].latest_report) return;
  const auto rank = static_cast<int>(report->rank);
  news_[rank].latest_report = report->number;
  news_[rank].reported_at = now_seconds();
  if (report->wanted.sequence != 0) board_.mirror_call(rank, report->wanted.sequence, report->wanted.call);
  board_.mirror_standing(rank, decode_standing(body));
  if (rank != rank_) gossip(rank, frame, &from);
}

void Herald::note_ending(const Neighbour& neighbour) {
  // Two ranks that called each other at once have two lines, and the farewell may come by the other.
  if (board_.entry(neighbour.rank).left || std::ranges::count(neighbours_, neighbour.rank, &Neighbour::rank) != 0)
    return;
  if (!neighbour.line.has_timed_out()) return note_death(neighbour.rank, nullptr);
  if (!cut_off_) cut_off_ = neighbour.rank;
}

void Herald::note_death(int rank, const Neighbour* from) {
  if (rank < 0 || rank >= std::ssize(news_) || rank == rank_ || !std::isinf(news_[rank].gone_at)) return;
  news_[rank].gone_at = now_seconds();
  board_.mirror_death(rank);
  spread({FrameType::kDeath, bytes_of(rank)}, from);
}

void Herald::spread_failure() {
  if (!board_.failed() || std::exchange(has_spread_failure_, true)) return;
  spread(verdict_frame(board_.failure_as_others_see_it()), nullptr);
}

void Herald::gossip(int topic, const Frame& frame, const Neighbour* except) {
  for (Neighbour& neighbour : neighbours_) {
    if (&neighbour == except) continue;
    neighbour.held_back[topic] = frame;
    send_held_back(neighbour);
  }
}

void Herald::send_held_back(Neighbour& neighbour) {
  while (!neighbour.held_back.empty() && neighbour.unreceipted_out < 2 * kBytesOfAReceipt) {
    const auto first = neighbour.held_back.extract(neighbour.held_back.begin());
    neighbour.unreceipted_out += first.mapped().body.size();
    neighbour.line.post(first.mapped());
  }
}

void Herald::give_receipt(Neighbour& from, const Frame& frame) {
  if ((from.unreceipted_in += frame.body.size()) < kBytesOfAReceipt) return;
  from.line.post({FrameType::kReceipt, bytes_of(std::exchange(from.unreceipted_in, 0))});
}

void Herald::spread(const Frame& frame, const Neighbour* except) {
  for (Neighbour& neighbour : neighbours_) {
    if (&neighbour != except) neighbour.line.post(frame);
  }
}

}  // namespace sennit::net
