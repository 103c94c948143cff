#include "transport/verbs/channel.h"

#include <fcntl.h>
#include <poll.h>

#include <algorithm>
#include <cstring>

namespace sennit::verbs {
namespace {

constexpr uint32_t kDeepestQueue = 64;
// A message or a credit for each receive of either end, and the note that drains.
constexpr uint32_t kIncomingNotes = 2 * SENNIT_TRANSPORT_DEPTH + 1;
constexpr uint32_t kPollsBetweenEvents = 1024;

// A failed completion has no opcode, so its id tells what it is.
enum Work : uint64_t { kOutgoing, kIncoming, kFlush };
constexpr int kWorkShift = 62;
constexpr uint64_t id_of(Work work, uint64_t number) { return work << kWorkShift | number; }

}  // namespace

Channel::Channel(const Port& port, sennit_transport_progress& progress)
    : port_(port),
      progress_(progress),
      queue_depth_(std::min<uint32_t>(kDeepestQueue, port.adapter->limits.max_qp_wr)),
      notes_(Mapping::private_memory((kIncomingNotes + queue_depth_ + 1) * sizeof(Note))) {
  const Adapter& adapter = *port.adapter;
  const auto start = reinterpret_cast<uint64_t>(notes_.data());
  notes_region_.reset(ibv_reg_mr_iova2(adapter.domain, notes_.data(), notes_.size(), start, IBV_ACCESS_LOCAL_WRITE));
  if (notes_region_ == nullptr) fail_verb("register memory with " + adapter.name, errno);
  events_.reset(ibv_create_comp_channel(adapter.context));
  if (events_ != nullptr) fcntl(events_->fd, F_SETFL, fcntl(events_->fd, F_GETFL) | O_NONBLOCK);
  const auto entries = static_cast<int>(queue_depth_ + kIncomingNotes + SENNIT_TRANSPORT_DEPTH);
  completions_.reset(ibv_create_cq(adapter.context, entries, nullptr, events_.get(), 0));
  if (completions_ == nullptr) fail_verb("create a completion queue on " + adapter.name, errno);
  pair_.emplace(port, completions_.get(), ibv_qp_cap{queue_depth_, kIncomingNotes, 1, 1, sizeof(Note)});
  for (uint32_t index = 0; index < kIncomingNotes; ++index) expect_note(index);
}

std::string Channel::address() const {
  const QueuePairAddress own = pair_->address();
  return {reinterpret_cast<const char*>(&own), sizeof own};
}

void Channel::connect(const void* peer_address, size_t bytes) {
  QueuePairAddress peer{};
  if (bytes != sizeof peer) fail(SENNIT_ERROR_MISMATCH, "the peer's address has {} bytes", bytes);
  std::memcpy(&peer, peer_address, bytes);
  longest_write_ = std::min(peer.longest_message, port_.attributes.max_msg_sz);
  pair_->connect(peer);
}

void Channel::register_memory(const sennit_transport_memory* memory, void** registration) {
  auto made = std::make_unique<Registration>(Registration{nullptr, memory->kind == SENNIT_TRANSPORT_CUDA_MEMORY});
  if (made->is_on_gpu && !flusher_) {
    flusher_.emplace(port_, completions_.get(), ibv_qp_cap{SENNIT_TRANSPORT_DEPTH, 1, 1, 1, 0});
    flusher_->connect(flusher_->address());
  }
  made->region = port_.adapter->enrol(*memory);
  *registration = made.release();
}

void Channel::deregister_memory(void* registration) {
  const std::unique_ptr<Registration> owned(static_cast<Registration*>(registration));
  port_.adapter->forget(owned->region);
}

Channel::Note& Channel::incoming_note(uint32_t index) const { return reinterpret_cast<Note*>(notes_.data())[index]; }
Channel::Note& Channel::outgoing_note() const { return incoming_note(kIncomingNotes + posted_ % queue_depth_); }

void Channel::expect_note(uint32_t index) const {
  ibv_sge place{reinterpret_cast<uint64_t>(&incoming_note(index)), sizeof(Note), notes_region_->lkey};
  ibv_recv_wr request{id_of(kIncoming, index), nullptr, &place, 1}, *refused = nullptr;
  if (const int error = ibv_post_recv(pair_->get(), &request, &refused)) fail_verb("post a receive", error);
}

// A request holds its place in the queue until a later one's completion is taken, so some are signalled for that alone.
void Channel::post(ibv_send_wr& request, bool is_awaited) {
  request.wr_id = id_of(kOutgoing, ++posted_);
  if (is_awaited || posted_ - signalled_ >= queue_depth_ / 2) {
    request.send_flags |= IBV_SEND_SIGNALED;
    signalled_ = posted_;
  }
  pair_->post(request);
}

void Channel::post_note(size_t enclosed_bytes, bool is_awaited) {
  const auto bytes = static_cast<uint32_t>(Note::kHeadBytes + enclosed_bytes);
  ibv_sge source{reinterpret_cast<uint64_t>(&outgoing_note()), bytes, notes_region_->lkey};
  ibv_send_wr request{};
  request.sg_list = &source;
  request.num_sge = 1;
  request.opcode = IBV_WR_SEND;
  request.send_flags = bytes <= pair_->granted().max_inline_data ? IBV_SEND_INLINE : 0;
  post(request, is_awaited);
}

void Channel::send(uint64_t tag, const void* data, size_t bytes, void* registration) {
  sends_.add({tag, static_cast<const std::byte*>(data), bytes, static_cast<const Registration*>(registration)});
  push();
}

void Channel::receive(void* buffer, size_t capacity, void* registration) {
  const auto& memory = *static_cast<const Registration*>(registration);
  receives_.add(
      {{reinterpret_cast<uint64_t>(buffer), memory.region->rkey, static_cast<uint32_t>(capacity), memory.is_on_gpu}});
  grant_credits();
}

// Credits go in batches: once as many are held back as the sender still has.
void Channel::grant_credits() {
  const uint64_t held = receives_.count() - granted_;
  if (held == 0 || held < granted_ - landed_ || !has_room()) return;
  Note& note = outgoing_note();
  note.kind = Note::kCredits;
  note.bytes = held * sizeof(Credit);
  for (uint64_t i = 0; i < held; ++i) {
    std::memcpy(note.enclosure + i * sizeof(Credit), &receives_[granted_++].credit, sizeof(Credit));
  }
  post_note(note.bytes, false);
}

void Channel::push() {
  while (announced_ < std::min(sends_.count(), credits_.count()) && has_room()) {
    if (push_part_of(sends_[announced_], credits_[announced_])) ++announced_;
  }
  count_finished();
}

// Posts one request. Whether that was the send's last.
bool Channel::push_part_of(Send& send, const Credit& credit) {
  const bool fits = send.bytes <= credit.capacity;
  const bool is_enclosed =
      fits && send.bytes <= sizeof(Note::enclosure) && !send.registration->is_on_gpu && credit.is_on_gpu == 0;
  if (fits && !is_enclosed && send.written < send.bytes) {
    const auto length = static_cast<uint32_t>(std::min(send.bytes - send.written, longest_write_));
    ibv_sge source{reinterpret_cast<uint64_t>(send.data) + send.written, length, send.registration->region->lkey};
    ibv_send_wr request{};
    request.sg_list = &source;
    request.num_sge = 1;
    request.opcode = IBV_WR_RDMA_WRITE;
    request.wr.rdma = {credit.address + send.written, credit.key};
    post(request, false);
    send.written += length;
    return false;
  }
  Note& note = outgoing_note();
  note.kind = is_enclosed ? Note::kEnclosed : Note::kWritten;
  note.bytes = send.bytes;
  note.tag = send.tag;
  if (is_enclosed) std::copy_n(send.data, send.bytes, note.enclosure);
  post_note(is_enclosed ? send.bytes : 0, send.written != 0);
  send.free_at = send.written != 0 ? posted_ : 0;
  return true;
}

void Channel::count_finished() {
  while (progress_.sent < announced_ && sends_[progress_.sent].free_at <= retired_) ++progress_.sent;
  while (progress_.received < landed_ && !receives_[progress_.received].awaits_flush) {
    net::note_arrival(progress_, receives_[progress_.received].arrival);
  }
}

void Channel::poll() {
  if (!take_completions() && ++idle_polls_ % kPollsBetweenEvents == 0) port_.adapter->check_events(pair_->get());
}

bool Channel::take_completions() {
  ibv_wc taken[16];
  const int count = ibv_poll_cq(completions_.get(), std::size(taken), taken);
  if (count < 0) throw Error(SENNIT_ERROR_SYSTEM, "its completion queue failed");
  for (int i = 0; i < count; ++i) {
    const uint64_t work = taken[i].wr_id >> kWorkShift, number = taken[i].wr_id - (work << kWorkShift);
    if (taken[i].status != IBV_WC_SUCCESS) {
      count_finished();
      fail_completion(taken[i]);
    }
    if (work == kOutgoing) retired_ = number;
    if (work == kIncoming) read_note(number, taken[i].byte_len);
    if (work == kFlush) receives_[number].awaits_flush = false;
  }
  if (count == 0) return false;
  grant_credits();
  push();
  return true;
}

void Channel::read_note(uint32_t index, uint32_t bytes) {
  const Note& note = incoming_note(index);
  const bool is_whole = bytes == Note::kHeadBytes + (note.kind == Note::kWritten ? 0 : uint64_t{note.bytes});
  const size_t credits = note.kind == Note::kCredits ? note.bytes / sizeof(Credit) : 0;
  if (!is_whole || credits_.count() + credits > announced_ + SENNIT_TRANSPORT_DEPTH ||
      (note.kind != Note::kCredits && landed_ == granted_)) {
    throw Error(SENNIT_ERROR_REMOTE, "the peer broke the protocol");
  }
  for (size_t i = 0; i < credits; ++i)
    std::memcpy(&credits_.add({}), note.enclosure + i * sizeof(Credit), sizeof(Credit));
  if (note.kind != Note::kCredits) {
    Receive& receive = receives_[landed_];
    const bool has_data = note.bytes != 0 && note.bytes <= receive.credit.capacity;
    receive.arrival = {note.tag, note.bytes};
    receive.awaits_flush = has_data && receive.credit.is_on_gpu != 0;
    if (receive.awaits_flush) {
      flush(receive);
    } else if (has_data && note.kind == Note::kEnclosed) {
      std::memcpy(reinterpret_cast<void*>(receive.credit.address), note.enclosure, note.bytes);
    }
    ++landed_;
  }
  expect_note(index);
}

// A completion does not mean that a running kernel sees the data. A read by the same adapter cannot pass its writes.
void Channel::flush(const Receive& receive) {
  ibv_sge place{reinterpret_cast<uint64_t>(&incoming_note(kIncomingNotes + queue_depth_)), 1, notes_region_->lkey};
  ibv_send_wr request{};
  request.wr_id = id_of(kFlush, landed_);
  request.sg_list = &place;
  request.num_sge = 1;
  request.opcode = IBV_WR_RDMA_READ;
  request.send_flags = IBV_SEND_SIGNALED;
  request.wr.rdma = {receive.credit.address + receive.arrival.bytes - 1, receive.credit.key};
  flusher_.value().post(request);
}

void Channel::fail_completion(const ibv_wc& completion) const {
  port_.adapter->check_events(pair_->get());
  const char* remedy = !port_.is_active_now() ? ". The port is down"
                       : completion.status == IBV_WC_RETRY_EXC_ERR
                           ? ". The peer's port does not answer: check that machine, and the fabric"
                           : "";
  fail(SENNIT_ERROR_REMOTE, "{} (vendor code {:#x}){}", ibv_wc_status_str(completion.status), completion.vendor_err,
       remedy);
}

bool Channel::watch(int32_t* descriptor, int16_t* events) {
  port_.adapter->check_events(pair_->get());
  if (events_ == nullptr) return true;
  ibv_cq* queue = nullptr;
  for (void* context = nullptr; ibv_get_cq_event(events_.get(), &queue, &context) == 0;) ibv_ack_cq_events(queue, 1);
  if (const int error = ibv_req_notify_cq(completions_.get(), 0)) fail_verb("ask for a completion event", error);
  *descriptor = events_->fd;
  *events = POLLIN;
  return !take_completions();
}

// An enclosed message counts as sent before the peer has acknowledged it, and destroying the queue pair would lose it.
bool Channel::drain() {
  take_completions();
  if (signalled_ < posted_ && has_room()) {
    Note& note = outgoing_note();
    note.kind = Note::kCredits;
    note.bytes = 0;
    post_note(0, true);
  }
  return retired_ == posted_;
}

}  // namespace sennit::verbs
