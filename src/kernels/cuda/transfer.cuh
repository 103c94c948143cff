// Turns one Move on one chunk into a beat: polls its links, and finds every operand's address. All threads of the
// scout's warp run it together, and share the operands out.
#pragma once

#include "kernels/cuda/beat.cuh"
#include "kernels/cuda/chunk.cuh"
#include "kernels/cuda/patience.cuh"

namespace sennit::gpu {

enum class Outcome : uint8_t { kStalled, kSkipped, kFilled, kFailed };

// What a port's thread keeps between polling and opening it. In shared memory.
struct Draft {
  Chunk chunk;
  Operand operand;
  uint64_t answer;  // of a loan that was received
};

class Transfer {
 public:
  // `overdue`: see Patience.
  SENNIT_DEVICE Transfer(const Work& work, const Layout& layout, Cursor& cursor, Draft* drafts, Beat& beat,
                         uint32_t overdue)
      : work_(work),
        layout_(layout),
        state_(*work.state),
        cursor_(cursor),
        drafts_(drafts),
        beat_(beat),
        move_(table_entry<Move>(state_, cursor.lane.moves, cursor.move)),
        scales_(work.op == Op::kPremulSum && move_.reads_input),
        overdue_(overdue),
        thread_(threadIdx.x) {}

  // Moves the cursor on, unless it stalls or fails.
  SENNIT_DEVICE Outcome run() {
    if (scales_ && !cursor_.is_scaled && scale()) return Outcome::kFilled;
    const Outcome outcome = poll();
    if (outcome == Outcome::kStalled || outcome == Outcome::kFailed) return outcome;
    const bool is_last_piece = outcome == Outcome::kSkipped || cursor_.piece + 1 == move_.span;
    if (outcome == Outcome::kFilled) open_destinations(is_last_piece);
    cursor_.is_scaled = false;
    cursor_.piece = is_last_piece ? 0 : cursor_.piece + 1;
    cursor_.move += is_last_piece ? 1 : 0;
    return outcome;
  }

  // For the Move after the lane's last.
  SENNIT_DEVICE bool loans_are_back() const {
    bool waits = false;
#pragma unroll 1
    for (uint32_t i = thread_; i < move_.destinations; i += kWarpThreads) {
      const uint32_t peer = operand(i).peer;
      if (!Way::to(state_, cursor_.channel, peer).is_all_read()) waits = stall_on(peer);
    }
    return !any_in_warp(waits);
  }

 private:
  SENNIT_DEVICE Operand operand(uint32_t i) const { return table_entry<Operand>(state_, move_.operands, i); }
  SENNIT_DEVICE uint32_t ports() const { return move_.sources + move_.destinations; }
  SENNIT_DEVICE uint64_t signature(const Chunk& chunk) const { return work_.signature + chunk.block_bytes; }
  SENNIT_DEVICE bool is_packet(const Chunk& chunk) const { return chunk.block_bytes <= work_.packet_up_to; }

  SENNIT_DEVICE Partials partials() const { return narrow_bytes_of(work_.type) != 0 ? move_.partials : Partials{}; }

  SENNIT_DEVICE uint64_t scaled_input(const Chunk& chunk) const {
    return scratch_slot(work_, layout_, cursor_.channel, kLinkDepth - 1) + chunk.in(work_.input) % kVectorBytes;
  }
  SENNIT_DEVICE uint64_t local_address(Space space, const Chunk& chunk) const {
    if (space == Space::kScratch) {
      const uint32_t place = move_.has_one_scratch_block ? 0 : chunk.block;
      return scratch_slot(work_, layout_, cursor_.channel, 0) + place * work_.chunk_bytes;
    }
    if (space == Space::kInput && scales_) return scaled_input(chunk);
    return chunk.in(space == Space::kInput ? work_.input : work_.output);
  }
  // Where a peer's GPU finds the chunk; 0 if nowhere.
  SENNIT_DEVICE uint64_t address_for(const Port& port, const Chunk& chunk, const Buffer& buffer) const {
    if (port.way.is_local) return chunk.in(buffer);
    if (buffer.window_shift == 0) return 0;
    const uint64_t shift = reinterpret_cast<const WindowRow*>(buffer.window_shift)->shift[port.peer];
    return shift == WindowRow::kUnmapped ? 0 : chunk.in(buffer) + shift;
  }
  SENNIT_DEVICE void place_in_slot(Port& port, const Chunk& chunk, uint32_t skew) const {
    const uint32_t at = cursor_.piece * work_.chunk_bytes;
    port.address = is_packet(chunk) ? port.way.packets(layout_) : port.way.slot(layout_) + at + skew;
    if (port.way.is_proxied) port.address += state_.neighbours[port.peer].slot_shift;
    port.first_vector = at / kVectorBytes;
    port.flag = is_packet(chunk) ? port.way.packet_flag(signature(chunk)) : 0;
  }

  SENNIT_DEVICE bool stall_on(uint32_t peer) const {
    if (overdue_ != 0) report_stall(state_, peer, work_.tag, overdue_);
    return true;
  }

  // Fills in the ports, but for the addresses of sends.
  SENNIT_DEVICE Outcome poll() {
    bool has_message = false, has_more = false, waits = false, fails = false;
#pragma unroll 1
    for (uint32_t i = thread_; i < ports(); i += kWarpThreads) {
      const Operand from_table = operand(i);
      const Chunk chunk = Chunk::of(work_, cursor_, move_, from_table.block);
      drafts_[i] = {chunk, from_table, 0};
      has_message |= chunk.has_message;
      has_more |= chunk.has_more;
      Port& port = beat_.port[i];
      port.peer = from_table.peer;
      port.is_link = from_table.space == Space::kLink && chunk.has_message;
      port.flag = 0;
      port.bytes = chunk.bytes;
      if (!port.is_link) {
        port.address = chunk.has_message ? local_address(from_table.space, chunk) : 0;
      } else if (i >= move_.sources) {
        port.way = Way::to(state_, cursor_.channel, port.peer);
        if (!port.way.has_room(is_packet(chunk))) waits = stall_on(port.peer);
      } else {
        port.way = Way::from(state_, cursor_.channel, port.peer);
        // A void loan is waited out, until the host has heard of the failure too.
        if (!port.way.has_arrived(port.header, is_packet(chunk)) ||
            (kind_in(port.header) == Kind::kLoan && port.way.loans_are_void())) {
          waits = stall_on(port.peer);
        } else if (const int64_t excess = signature_excess(port.header, signature(chunk))) {
          report_mismatch(state_, port.peer, work_.tag, excess, chunk.block_bytes);
          fails = true;
        } else {
          open_receive(port, drafts_[i]);
        }
      }
      // A staged slot takes its source's misalignment, so that both move as whole vectors.
      if (i < move_.sources) port.skew = is_packet(chunk) || move_.span > 1 ? 0 : port.address % kVectorBytes;
    }
    sync_warp();
    if (any_in_warp(fails)) return Outcome::kFailed;
    if (any_in_warp(waits)) return Outcome::kStalled;
    cursor_.more |= any_in_warp(has_more);
    return any_in_warp(has_message) ? Outcome::kFilled : Outcome::kSkipped;
  }

  SENNIT_DEVICE void open_receive(Port& port, Draft& draft) const {
    const Kind kind = kind_in(port.header);
    if (kind == Kind::kLoan) {
      port.address = port.way.cell().data;
      draft.answer = port.way.cell().answer;
    } else if (kind == Kind::kPlaced) {
      port.address = draft.chunk.in(work_.output);
    } else {
      place_in_slot(port, draft.chunk, skew_in(port.header));
    }
  }

  // Whether the send is a loan that only a receipt ends.
  SENNIT_DEVICE bool open_send(Port& port, const Draft& draft, uint32_t skew) const {
    const Chunk& chunk = draft.chunk;
    const Operand send = draft.operand;
    const uint64_t answer = send.request == Operand::kNoRequest ? 0 : drafts_[send.request].answer;
    const bool may_lend = work_.may_lend && !is_packet(chunk) && !scales_ && send.loan != Loan::kNever &&
                          !(send.loan == Loan::kOutOfPlace && work_.in_place);
    const uint64_t loan = may_lend && chunk.bytes != 0 ? address_for(port, chunk, work_.input) : 0;
    Kind kind = is_packet(chunk) ? Kind::kPacket : Kind::kStaged;
    if (answer != 0) {
      kind = Kind::kPlaced;
      port.address = answer;
    } else if (loan != 0) {
      kind = Kind::kLoan;
      port.address = 0;
      port.way.cell().data = loan;
      port.way.cell().answer = send.loan == Loan::kAnswered ? address_for(port, chunk, work_.output) : 0;
    } else {
      place_in_slot(port, chunk, skew);
      const uint32_t bytes = partials().out ? chunk.bytes * (sizeof(float) / work_.element_bytes) : chunk.bytes;
      if (port.way.is_proxied) port.way.cell().data = cursor_.piece * work_.chunk_bytes + skew + bytes;
    }
    port.header = port.way.header(signature(chunk), kind, skew);
    return kind == Kind::kLoan && send.loan != Loan::kAnswered;
  }

  SENNIT_DEVICE void open_destinations(bool ends_messages) {
    bool lends = false, stores = false, has_packets = false, is_ragged = false;
#pragma unroll 1
    for (uint32_t i = thread_; i < ports(); i += kWarpThreads) {
      Port& port = beat_.port[i];
      const bool is_source = i < move_.sources;
      const Port& first_source = beat_.port[!move_.is_fan ? 0 : is_source ? i : i - move_.sources];
      if (is_source) {
        has_packets |= port.flag != 0;
        is_ragged |= port.flag != 0 || port.address % kVectorBytes != first_source.skew;
      } else {
        if (port.is_link) lends |= open_send(port, drafts_[i], partials().out ? 0 : first_source.skew);
        if (!move_.folds && port.address == first_source.address) port.address = 0;
        stores |= port.address != 0 && port.bytes != 0;
      }
      if (!port.is_link || !ends_messages) continue;
      Steps& steps = state_.steps[cursor_.channel][port.peer];
      (is_source ? steps.received : steps.sent) = port.way.next_step();
      if (cursor_.offset == 0) exchange(state_.latest_use[static_cast<int>(kind_in(port.header))], work_.tag);
    }
    cursor_.lent |= any_in_warp(lends);
    stores = any_in_warp(stores);
    has_packets = any_in_warp(has_packets);
    is_ragged = any_in_warp(is_ragged);
    if (thread_ != 0) return;
    describe(move_.is_fan ? 1 : move_.sources, work_.op, move_.finishes ? work_.divisor : 1, move_.folds);
    beat_.copies = !stores ? 0 : move_.is_fan ? move_.sources : 1;
    beat_.partials = partials();
    beat_.has_packet_sources = has_packets;
    beat_.has_aligned_sources = !is_ragged;
    beat_.sources = move_.sources;
    beat_.ports = ports();
    beat_.ends_messages = ends_messages;
    beat_.releases_input = work_.in_place && move_.reads_input && work_.program.lane_count > work_.program.width;
  }

  // A beat of its own, which multiplies the piece's input into scratch. False if the piece is empty.
  SENNIT_DEVICE bool scale() {
    const Chunk chunk = Chunk::of(work_, cursor_, move_, operand(0).block);
    cursor_.is_scaled = true;
    if (chunk.bytes == 0 || thread_ != 0) return chunk.bytes != 0;
    describe(2, Op::kProd, 1, true);
    beat_.copies = beat_.sources = 1;
    beat_.ports = 2;
    beat_.scales = beat_.has_aligned_sources = true;
    beat_.has_packet_sources = false;
    beat_.scalars = repeated_scalar();
    Port &source = beat_.port[0], &destination = beat_.port[1];
    source.address = chunk.in(work_.input);
    source.bytes = chunk.bytes;
    source.skew = source.address % kVectorBytes;
    destination.address = scaled_input(chunk);
    source.flag = destination.flag = 0;
    return true;
  }

  SENNIT_DEVICE uint64_t repeated_scalar() const {
    const uint32_t bytes = work_.element_bytes;
    uint64_t scalar = work_.scalar;
    if (work_.scalar_on_device) {
      scalar = 0;
#pragma unroll 1
      for (uint32_t i = 0; i < bytes; ++i) scalar |= uint64_t{reinterpret_cast<uint8_t*>(work_.scalar)[i]} << 8 * i;
    }
#pragma unroll 1
    for (uint32_t bits = 8 * bytes; bits < 64; bits *= 2) scalar |= scalar << bits;
    return scalar;
  }

  SENNIT_DEVICE void describe(uint32_t sources, Op op, uint32_t divisor, bool folds) {
    const uint32_t mask = !folds ? 0 : sources <= 2 ? 1 : sources <= 4 ? 3 : kBatch - 1;
    beat_.state = &state_;
    beat_.layout = layout_;
    beat_.tag = work_.tag;
    beat_.folding = {sources, mask, divisor, op, is_signed(work_.type)};
    beat_.type = is_bitwise(op) ? Type::kUint32 : work_.type;
    beat_.folds = folds;
    beat_.partials = {};
    beat_.scales = false;
  }

  const Work& work_;
  const Layout& layout_;
  RankState& state_;
  Cursor& cursor_;
  Draft* const drafts_;
  Beat& beat_;
  const Move move_;
  const bool scales_;
  const uint32_t overdue_;
  const uint32_t thread_;
};

}  // namespace sennit::gpu
