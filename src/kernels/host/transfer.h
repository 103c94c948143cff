// One Move on one chunk: wait for the links, find every operand's address, do the arithmetic, tell the peers.
// Part of executor.cc.
#pragma once

#include "base/wait.h"
#include "kernels/host/executor.h"
#include "kernels/host/float_environment.h"
#include "kernels/host/partial_sums.h"
#include "protocol/outbox.h"

namespace sennit::host {

class Executor::Transfer {
 public:
  Transfer(Executor& executor, Plan& plan, BoundLane& lane, const Binding& binding)
      : executor_(executor),
        setup_(executor.setup_),
        plan_(plan),
        lane_(lane),
        move_(lane.moves[lane.cursor.move]),
        binding_(binding),
        sizing_(move_.is_sized_by_output() ? binding.output : binding.input),
        offset_(lane.cursor.offset + lane.cursor.slice * binding.chunk_bytes) {
    for (uint32_t i = 0; i < move_.span; ++i) {
      const size_t length = sizing_.block(block(i)).bytes;
      block_bytes_ += length;
      bytes_ += piece_of(length);
      lane.cursor.more |= lane.cursor.offset + binding.slices * binding.chunk_bytes < length;
    }
    signature_ = binding.signature + block_bytes_;
    is_packet_ = bytes_ <= binding_.limits->packet_up_to;
    cells_ = is_packet_ ? Link::cells_for(bytes_) : 1;
    shares_ = move_.outbox != nullptr && !is_packet_ && block_bytes_ >= binding_.limits->share_from &&
              std::none_of(move_.sends.begin(), move_.sends.end(), [&](const BoundLink& send) { return lends(send); });
  }

  Progress run(uint32_t polls) {
    // Empty messages go in the first round, since they carry the signature.
    if (bytes_ == 0 && offset_ != 0) return Progress::kDone;
    if (shares_ && offset_ == 0) move_.outbox->rewind_if_empty(move_.sends);
    if (move_.leaves_machine) [[unlikely]] {
      if (const Progress ready = await_far_links(); ready != Progress::kDone) return ready;
    }
    if (const Progress ready = await_links(polls); ready != Progress::kDone) return ready;
    const bool opened = open_sources() && open_destinations();
    if (opened && bytes_ != 0) compute();
    if (borrows_) setup_.borrowing->store(0, std::memory_order_release);
    if (!opened) return Progress::kFailed;
    publish();
    if (move_.leaves_machine) [[unlikely]]
      publish_far();
    return Progress::kDone;
  }

 private:
  enum { kScaledInput, kOutgoingPacket, kFirstCopiedLoan };  // bounce buffers

  uint32_t block(uint32_t i) const {
    const uint32_t number = move_.block + i;
    return number < plan_.blocks ? number : number - plan_.blocks;
  }
  size_t piece_of(size_t length) const { return std::min(binding_.chunk_bytes, length - std::min(length, offset_)); }
  std::byte* chunk_in(const Buffer& buffer, uint32_t i) const {
    return buffer.base + buffer.block(block(i)).offset + offset_;
  }
  bool widens() const { return move_.partials.any() && is_narrow_float(binding_.type); }
  size_t bytes_in() const { return move_.partials.in ? bytes_ * growth_of(binding_.type) : bytes_; }
  size_t bytes_out() const { return move_.partials.out ? bytes_ * growth_of(binding_.type) : bytes_; }
  bool scales() const { return binding_.op == Op::kPremulSum && move_.local_source == Space::kInput; }
  bool fail(Fault::Kind kind, const Link& link, int64_t detail) {
    executor_.fault_ = {kind, link.peer().rank, detail, block_bytes_};
    return false;
  }

  Progress await_links(uint32_t polls) {
    uint32_t& ready = lane_.cursor.ready;
    const auto receives = static_cast<uint32_t>(move_.receives.size());
    for (; ready < receives; ++ready) {
      Link& link = *move_.receives[ready].link;
      const bool arrived = spin_until(polls, [&] { return link.has_arrived(cells_); });
      // A wrong message may never fill the cells that the right one would.
      if (arrived || link.has_arrived(1)) {
        if (const int64_t excess = link.signature_excess(signature_)) {
          fail(Fault::kSignature, link, excess);
          return Progress::kFailed;
        }
      }
      if (!arrived) return stall_on(link);
    }
    for (; ready < receives + move_.sends.size(); ++ready) {
      const BoundLink& send = move_.sends[ready - receives];
      const auto has_room = [&] {
        if (!send.link->has_cells(cells_)) return false;
        if (shares_) return move_.outbox->is_released_by(*send.link, ready - receives);
        return is_packet_ || lends(send) || send.link->has_slot();
      };
      if (!spin_until(polls, has_room)) return stall_on(*send.link);
    }
    ready = 0;
    return Progress::kDone;
  }
  Progress stall_on(Link& link) {
    lane_.cursor.awaited = &link;
    return Progress::kStalled;
  }

  // Once these links are ready they stay so, and asking again costs little.
  [[gnu::noinline]] Progress await_far_links() {
    const bool is_plain_copy = move_.writes_output && !move_.folds && move_.span == 1;
    for (const BoundFarLink& receive : move_.far_receives) {
      const FarLink::Arrival* arrival =
          receive.link->arrival(is_plain_copy ? chunk_in(binding_.output, 0) : nullptr, bytes_in());
      if (arrival == nullptr) return stall_on(*receive.link);
      if (arrival->signature != signature_ || arrival->bytes != bytes_in()) {
        const uint64_t excess =
            arrival->signature != signature_ ? arrival->signature - signature_ : arrival->bytes - bytes_in();
        executor_.fault_ = {Fault::kSignature, receive.link->rank, static_cast<int64_t>(excess), block_bytes_};
        return Progress::kFailed;
      }
      plan_.sources[receive.place] = arrival->data;
    }
    for (const BoundFarLink& send : move_.far_sends) {
      if (!send.link->has_room()) return stall_on(*send.link);
    }
    return Progress::kDone;
  }
  Progress stall_on(FarLink& link) {
    lane_.cursor.awaited_far = &link;
    return Progress::kStalled;
  }

  // Where the caller's buffers hold the message, or soon will, and keep it until the peer has it. Null if they do not.
  const std::byte* lasting_copy(const BoundFarLink& send) const {
    if (move_.span > 1 || bytes_ == 0 || block_bytes_ < binding_.limits->lend_mapped_from) return nullptr;
    const bool is_input = move_.local_source == Space::kInput && !move_.folds && !scales();
    if (is_input && (!binding_.in_place || send.loan >= Loan::kAlways)) return chunk_in(binding_.input, 0);
    const bool is_output = move_.writes_output || (move_.local_source == Space::kOutput && !move_.folds);
    return is_output ? chunk_in(binding_.output, 0) : nullptr;
  }
  [[gnu::noinline]] void open_far_destinations() {
    for (BoundFarLink& send : move_.far_sends) {
      send.data = lasting_copy(send);
      if (send.data != nullptr && send.link->can_send_from(send.data, bytes_)) {
        executor_.note_use(MessageKind::kLoan);
      } else {
        send.data = plan_.destinations[destination_count_++] = send.link->slot();
      }
    }
  }
  [[gnu::noinline]] void publish_far() {
    executor_.note_use(MessageKind::kStaged);
    for (const BoundFarLink& send : move_.far_sends) {
      send.link->send(signature_, send.data, bytes_out());
      executor_.far_transport_ = send.link->transport;
    }
    for (const BoundFarLink& receive : move_.far_receives) {
      receive.link->consume();
      executor_.far_transport_ = receive.link->transport;
    }
  }

  bool lends(const BoundLink& send) const {
    if (send.loan == Loan::kNever || (send.loan == Loan::kOutOfPlace && binding_.in_place) || scales()) return false;
    const bool mapped = binding_.input.window_shift != 0 || send.link->peer().shares_process;
    return block_bytes_ >= (mapped ? binding_.limits->lend_mapped_from : binding_.limits->lend_copied_from);
  }
  Address address_in(const Buffer& buffer, const Peer& peer) const {
    const auto address = reinterpret_cast<uint64_t>(chunk_in(buffer, 0));
    if (buffer.window_shift == 0 || peer.shares_process) return {Address::kProcess, address};
    return {Address::kWindows, address + buffer.window_shift};
  }

  bool open_sources() {
    for (BoundLink& receive : move_.receives) {
      Link& link = *receive.link;
      const std::byte*& source = plan_.sources[receive.place];
      receive.kind = link.kind();
      switch (receive.kind) {
        case MessageKind::kPacket:
          source = link.packet(bytes_);
          break;
        case MessageKind::kStaged:
          source = link.open_slot();
          break;
        case MessageKind::kShared:
          source = link.shared_slot();
          break;
        case MessageKind::kPlaced:
          source = chunk_in(binding_.output, 0);
          break;
        case MessageKind::kLoan:
          if (!borrow(receive, source)) return false;
          break;
      }
    }
    return true;
  }

  bool borrow(BoundLink& receive, const std::byte*& source) {
    Link& link = *receive.link;
    if (!std::exchange(borrows_, true)) {
      setup_.borrowing->store(1, std::memory_order_seq_cst);
      if (setup_.failure->load(std::memory_order_seq_cst) != 0) return fail(Fault::kInterrupted, link, 0);
    }
    const LoanNote note = link.loan();
    receive.answer = note.answer;
    source = link.peer().map(note.data);
    if (source != nullptr) return true;
    std::byte* copy = move_.writes_output && !move_.folds ? chunk_in(binding_.output, 0)
                                                          : executor_.bounce(kFirstCopiedLoan + copied_loans_++);
    source = copy;
    const int error = link.peer().read(note.data, copy, bytes_);
    return error == 0 || fail(Fault::kUnreadable, link, error);
  }

  // Local destinations come first in the list, and compute() fills them in.
  bool open_destinations() {
    local_destinations_ = destination_count_ = (move_.writes_output ? 1 : 0) + (move_.writes_scratch ? 1 : 0);
    if (move_.leaves_machine) [[unlikely]]
      open_far_destinations();
    if (is_packet_) {
      if (move_.sends.empty()) return true;
      if (move_.folds || move_.span > 1 || scales()) {
        packet_ = plan_.destinations[destination_count_++] = executor_.bounce(kOutgoingPacket);
      }
      return true;
    }
    if (shares_) {
      const Link& any = *move_.sends[0].link;
      const int error = move_.outbox->reserve_slot(any.peer(), bytes_);
      return error == 0 || fail(Fault::kNoMemory, any, error);
    }
    for (BoundLink& send : move_.sends) {
      Link& link = *send.link;
      const bool answers_loan = send.request != nullptr && send.request->kind == MessageKind::kLoan;
      if (std::byte* place = answers_loan ? link.peer().map(send.request->answer) : nullptr) {
        send.kind = MessageKind::kPlaced;
        plan_.destinations[destination_count_++] = place;
      } else if (lends(send)) {
        // Lent at once, so that the peer reads while this rank makes its own copy.
        send.kind = MessageKind::kLoan;
        const bool answered = send.loan == Loan::kAnswered;
        const Address answer = answered ? address_in(binding_.output, link.peer()) : Address{};
        link.send_loan(signature_, {address_in(binding_.input, link.peer()), answer}, answered);
        lane_.cursor.lent = true;
      } else {
        send.kind = MessageKind::kStaged;
        send.slot_is_far =
            !link.next_slot_is_warm() && !move_.folds && move_.span == 1 && bytes_ >= StoreChoice::kSmallestCopy;
        send.slot = link.take_slot();
        if (const int error = link.reserve_slot(send.slot, bytes_out())) return fail(Fault::kNoMemory, link, error);
        if (!send.slot_is_far) plan_.destinations[destination_count_++] = link.slot(send.slot);
      }
    }
    return true;
  }

  void compute() {
    const std::byte** sources = plan_.sources.data();
    std::byte** destinations = plan_.destinations.data();
    for (uint32_t i = 0;;) {
      const size_t piece = move_.span == 1 ? bytes_ : piece_of(sizing_.block(block(i)).bytes);
      if (piece != 0) compute_piece(i, piece);
      if (++i == move_.span) break;
      for (const BoundLink& receive : move_.receives) sources[receive.place] += piece;
      for (const BoundFarLink& receive : move_.far_receives) sources[receive.place] += piece;
      for (uint32_t d = local_destinations_; d < destination_count_; ++d) destinations[d] += piece;
    }
    if (packet_ == nullptr) packet_ = sources[0];
  }

  void compute_piece(uint32_t i, size_t piece) {
    const Kernels& kernels = *setup_.kernels;
    const auto type = static_cast<int>(binding_.type);
    const auto scratch = [&] {
      // A partial sum may take the whole slot.
      if (plan_.scratch_blocks == 1) return lane_.scratch.get() + lane_.cursor.slice * setup_.slot_bytes;
      return lane_.scratch.get() + (lane_.cursor.slice * plan_.blocks + block(i)) * binding_.chunk_bytes;
    };
    Operands operands{plan_.sources.data(), plan_.destinations.data(), move_.source_count, destination_count_, piece};
    if (move_.writes_output) plan_.destinations[0] = chunk_in(binding_.output, i);
    if (move_.writes_scratch) plan_.destinations[local_destinations_ - 1] = scratch();
    if (move_.local_source != Space::kLink) {
      const std::byte*& source = plan_.sources[move_.local_place];
      source = move_.local_source == Space::kScratch
                   ? scratch()
                   : chunk_in(move_.local_source == Space::kInput ? binding_.input : binding_.output, i);
      if (scales()) {
        std::byte* scaled = executor_.bounce(kScaledInput);
        const DefaultFloatEnvironment environment;
        kernels.scale[type](source, scaled, piece, &binding_.scalar);
        source = scaled;
      }
    }
    operands.streaming = binding_.streaming && move_.writes_output;
    if (move_.folds) {
      if (move_.finishes) operands.divisor = binding_.divisor;
      const DefaultFloatEnvironment environment;
      if (widens()) [[unlikely]]
        return fold_partial_sums(kernels, binding_.type, binding_.op, move_.partials, operands);
      kernels.fold[type][static_cast<int>(binding_.op)](operands);
      return;
    }
    if (move_.writes_output && operands.destinations[0] == operands.sources[0]) {
      ++operands.destinations;
      --operands.destination_count;
      operands.streaming = false;
    }
    if (operands.destination_count != 0) kernels.copy(operands);
    if (shares_) return fill_far_slot(move_.outbox->slot(), move_.outbox->store_choice());
    for (const BoundLink& send : move_.sends) {
      if (!is_packet_ && send.kind == MessageKind::kStaged && send.slot_is_far)
        fill_far_slot(send.link->slot(send.slot), send.link->store_choice());
    }
  }

  // The slot's lines are in a peer's cache, so it gets a copy of its own.
  void fill_far_slot(std::byte* slot, StoreChoice& choice) const {
    Operands operands{plan_.sources.data(), &slot, 1, 1, bytes_};
    if (bytes_ < StoreChoice::kSmallestCopy) return setup_.kernels->copy(operands);
    operands.streaming = choice.streams();
    const bool timed = choice.wants_timing();
    const double start = timed ? now_seconds() : 0;
    setup_.kernels->copy(operands);
    choice.note_copy(timed ? (now_seconds() - start) / static_cast<double>(bytes_) : 0);
  }

  void publish() {
    if (shares_) move_.outbox->send(signature_, move_.sends);
    for (const BoundLink& send : move_.sends) {
      const MessageKind kind = is_packet_ ? MessageKind::kPacket : shares_ ? MessageKind::kShared : send.kind;
      if (kind == MessageKind::kPacket) send.link->send_packet(signature_, packet_, bytes_);
      if (kind == MessageKind::kStaged) send.link->send_slot(signature_, send.slot);
      if (kind == MessageKind::kPlaced) send.link->send_placed(signature_);
      executor_.note_use(kind);
    }
    for (const BoundLink& receive : move_.receives) {
      receive.link->consume(cells_, receive.kind == MessageKind::kStaged);
      executor_.note_use(receive.kind);
    }
  }

  Executor& executor_;
  const Setup& setup_;
  Plan& plan_;
  BoundLane& lane_;
  BoundMove& move_;
  const Binding& binding_;
  const Buffer& sizing_;
  const size_t offset_;
  size_t block_bytes_ = 0;  // of the whole blocks
  size_t bytes_ = 0;        // of this round's message
  uint64_t signature_ = 0;
  const std::byte* packet_ = nullptr;
  uint32_t cells_ = 1;
  uint32_t local_destinations_ = 0;
  uint32_t destination_count_ = 0;
  uint32_t copied_loans_ = 0;
  bool is_packet_ = false;
  bool shares_ = false;
  bool borrows_ = false;
};

}  // namespace sennit::host
