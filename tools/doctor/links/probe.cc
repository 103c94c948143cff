#include "doctor/links/probe.h"

#include <algorithm>
#include <cstring>

#include "base/wait.h"

namespace sennit::command::doctor {
namespace {

constexpr size_t kFirstBytes = 4 << 10, kHostBytes = 16 << 20, kGpuBytes = 64 << 20;
constexpr size_t kEchoBytes = 8, kEchoOffset = 128;
constexpr int kEchoes = 4, kEchoBatches = 16, kBulkTrials = 3;
// A message that takes this long is large enough, and a stage that has taken that long ends.
constexpr double kLongEnoughSeconds = 0.02, kEchoSeconds = 0.1, kBulkSeconds = 1;

struct Stopwatch {
  double seconds() const { return now_seconds() - start; }
  double start = now_seconds();
};

// No two words of a job's messages are equal, so stale and misplaced data show.
uint64_t word_at(uint64_t seed, size_t index) { return ((seed << 24) + index) * 0x9e3779b97f4a7c15; }

template <class T>
void tell(const Member& member, int peer, const T& value) {
  require(sennit_send(&value, sizeof value, SENNIT_UINT8, peer, member.comm, SENNIT_BLOCKING));
}

template <class T>
T hear(const Member& member, int peer) {
  T value{};
  require(sennit_recv(&value, sizeof value, SENNIT_UINT8, peer, member.comm, SENNIT_BLOCKING));
  return value;
}

void send_data(const Member& member, int peer, const void* data, size_t bytes) {
  require(sennit_send(data, bytes, SENNIT_UINT8, peer, member.comm, member.stream()));
}

void receive_data(const Member& member, int peer, void* data, size_t bytes) {
  require(sennit_recv(data, bytes, SENNIT_UINT8, peer, member.comm, member.stream()));
}

}  // namespace

Probe::Probe(const Job& job, const Gpu* gpu, bool is_simulated)
    : member_{job.process(), job.processes(), job.comm(), gpu},
      is_simulated_(is_simulated),
      most_bytes_(is_simulated     ? kFirstBytes
                  : gpu != nullptr ? kGpuBytes
                                   : kHostBytes),
      buffer_(member_, most_bytes_, false) {}

Link Probe::measure(int peer) {
  if (member_.rank > peer) follow(peer);
  const Link link = lead(peer);
  if (member_.rank < peer) follow(peer);
  return link;
}

// Noise only ever slows a transfer, so the best time counts.
Link Probe::lead(int peer) {
  Link link{{member_.rank, peer, member_.gpu != nullptr}};
  double round_trip = time_round_trip(link);  // which also connects
  sennit_comm_info info{};
  info.struct_size = sizeof info;
  require(sennit_comm_get_info(member_.comm, &info));
  store_text(link.transport, info.transport);

  const Stopwatch echoing;
  for (int batch = 0; !is_simulated_ && batch < kEchoBatches && echoing.seconds() < kEchoSeconds; ++batch) {
    round_trip = std::min(round_trip, time_round_trip(link));
  }
  link.latency_us = round_trip / 2 * 1e6;

  // Messages grow only while they are quick, which bounds the time on a slow link. Only the last size counts, since a
  // shaper lets a small message through at full speed.
  const double long_enough = kLongEnoughSeconds + 4 * round_trip;
  const Stopwatch sending;
  size_t bytes = kFirstBytes;
  for (int trials = 0; trials < (is_simulated_ ? 1 : kBulkTrials);) {
    const double seconds = time_bulk(link, bytes);
    link.gbps = std::max(trials++ == 0 ? 0 : link.gbps, static_cast<double>(bytes) / seconds / 1e9);
    if (sending.seconds() > kBulkSeconds) break;
    if (seconds >= long_enough || bytes == most_bytes_) continue;
    bytes = std::min(most_bytes_, bytes * (seconds < long_enough / 8 ? 4 : 2));
    trials = 0;
  }
  tell(member_, peer, Order{Order::kEnd, 0, 0});
  return link;
}

Probe::Order Probe::announce(int peer, Order::Kind kind, size_t bytes) {
  const Order order{kind, bytes, (static_cast<uint64_t>(member_.rank) << 20) + ++orders_};
  fill(order);
  tell(member_, peer, order);
  hear<char>(member_, peer);
  return order;
}

double Probe::time_round_trip(Link& link) {
  const Order order = announce(link.to, Order::kEcho, kEchoBytes);
  const Stopwatch watch;
  for (int echo = 0; echo < kEchoes; ++echo) {
    send_data(member_, link.to, buffer_.address(0), kEchoBytes);
    receive_data(member_, link.to, buffer_.address(kEchoOffset), kEchoBytes);
  }
  finish();
  const double seconds = watch.seconds();
  link.wrong_words += count_wrong(order, kEchoOffset);
  return seconds / kEchoes;
}

// A send may return while its data is still queued, so the clock runs until the receiver has answered.
double Probe::time_bulk(Link& link, size_t bytes) {
  announce(link.to, Order::kBulk, bytes);
  const Stopwatch watch;
  send_data(member_, link.to, buffer_.address(0), bytes);
  finish();
  hear<char>(member_, link.to);
  const double seconds = watch.seconds();
  tell(member_, link.to, '\0');  // checking any sooner could take this rank's CPU while its clock runs
  link.wrong_words += hear<uint64_t>(member_, link.to);
  return seconds;
}

void Probe::follow(int peer) {
  for (Order order{}; (order = hear<Order>(member_, peer)).kind != Order::kEnd;) {
    // A broken link could spoil the order too.
    order.bytes = std::min<uint64_t>(order.bytes, most_bytes_);
    tell(member_, peer, '\0');
    for (int echo = 0; order.kind == Order::kEcho && echo < kEchoes; ++echo) {
      receive_data(member_, peer, buffer_.address(0), kEchoBytes);
      send_data(member_, peer, buffer_.address(0), kEchoBytes);
    }
    if (order.kind == Order::kBulk) receive_data(member_, peer, buffer_.address(0), order.bytes);
    finish();
    if (order.kind != Order::kBulk) continue;
    tell(member_, peer, '\0');
    hear<char>(member_, peer);
    tell(member_, peer, count_wrong(order, 0));
  }
}

void Probe::fill(const Order& order) {
  uint64_t piece[kFirstBytes / 8];
  for (size_t offset = 0; offset < order.bytes; offset += sizeof piece) {
    for (size_t i = 0; i < std::size(piece); ++i) piece[i] = word_at(order.seed, offset / 8 + i);
    buffer_.write(offset, std::as_bytes(std::span(piece)).first(std::min(sizeof piece, order.bytes - offset)));
  }
  buffer_.upload(0, order.bytes);
}

uint64_t Probe::count_wrong(const Order& order, size_t offset) {
  buffer_.download(offset, order.bytes);
  const std::byte* data = buffer_.read(offset, order.bytes).data();
  uint64_t wrong = 0;
  for (size_t i = 0; i < order.bytes / 8; ++i) {
    uint64_t word = 0;
    std::memcpy(&word, data + 8 * i, 8);
    wrong += word != word_at(order.seed, i);
  }
  return wrong;
}

void Probe::finish() const {
  if (member_.gpu == nullptr) return;
  member_.gpu->synchronize();
  require(sennit_comm_status(member_.comm));
}

}  // namespace sennit::command::doctor
