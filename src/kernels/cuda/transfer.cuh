// Turns one Move on one chunk into beats: polls its links, and finds every operand's address. All threads of the
// scout's warp run it together, and share the operands out.
#pragma once

#include "kernels/cuda/beat.cuh"
#include "kernels/cuda/patience.cuh"

namespace sennit::gpu {

// Where a task stands.
struct Cursor {
  uint64_t offset;  // of this round's chunk in each block's part
  Lane lane;
  uint16_t move;
  uint8_t piece;  // which of the Move's blocks; each is a beat
  uint8_t channel;
  bool is_scaled;  // the piece's input is in scratch, times the scalar
  bool more;       // some block goes on after this round
  bool lent;
};

enum class Outcome : uint8_t { kStalled, kSkipped, kFilled, kFailed };

template <class T>
SENNIT_DEVICE const T& table_entry(const RankState& state, uint32_t offset, uint32_t index) {
  return reinterpret_cast<const T*>(reinterpret_cast<const std::byte*>(&state) + offset)[index];
}

class Transfer {
 public:
  // `overdue`: see Patience.
  SENNIT_DEVICE Transfer(const Work& work, const Layout& layout, Cursor& cursor, Beat& beat, uint32_t overdue)
      : work_(work),
        layout_(layout),
        state_(*work.state),
        cursor_(cursor),
        beat_(beat),
        move_(table_entry<Move>(state_, cursor.lane.moves, cursor.move)),
        overdue_(overdue),
        thread_(threadIdx.x) {}

  // Moves the cursor on, unless it stalls or fails.
  SENNIT_DEVICE Outcome run() {
    if (!measure()) {
      ++cursor_.move;
      return Outcome::kSkipped;
    }
    scales_ = work_.op == Op::kPremulSum && move_.reads_input;
    if (scales_ && !cursor_.is_scaled) return scale();
    if (const Outcome polled = poll(); polled != Outcome::kFilled) return polled;
    const bool is_last_piece = cursor_.piece + 1 == move_.span;
    open_destinations(is_last_piece);
    cursor_.is_scaled = false;
    cursor_.piece = is_last_piece ? 0 : cursor_.piece + 1;
    cursor_.move += is_last_piece ? 1 : 0;
    return Outcome::kFilled;
  }

  // For the Move after the lane's last.
  SENNIT_DEVICE bool loans_are_back() const {
    bool waits = false;
    for (uint32_t i = thread_; i < move_.destinations; i += kWarpThreads) {
      const uint32_t peer = operand(i).peer;
      if (!Way::to(state_, cursor_.channel, peer).is_all_read()) waits = stall_on(peer);
    }
    return !any_in_warp(waits);
  }

 private:
  SENNIT_DEVICE Operand operand(uint32_t i) const { return table_entry<Operand>(state_, move_.operands, i); }
  SENNIT_DEVICE uint32_t ports() const { return move_.sources + move_.destinations; }

  // Whether there is a message. Empty ones go with the first chunk, since they carry the signature.
  SENNIT_DEVICE bool measure() {
    const Buffer& sizing = move_.is_sized_by_output ? work_.output : work_.input;
    const uint32_t blocks = work_.program.blocks;
    bool has_data = false;
    for (uint32_t piece = 0; piece < move_.span; ++piece) {
      const uint32_t number = move_.block + piece, block = number < blocks ? number : number - blocks;
      const uint64_t whole = sizing.block(block).bytes;
      const uint64_t part_bytes = work_.program.part_bytes(whole);
      const uint64_t start = cursor_.lane.part * part_bytes + cursor_.offset;
      const uint64_t end = std::min(whole, (cursor_.lane.part + 1) * part_bytes);
      const uint64_t left = end - std::min(start, end);
      block_bytes_ += whole;
      has_data |= left != 0;
      cursor_.more |= left > uint64_t{work_.chunk_bytes} * work_.stripes;
      if (piece != cursor_.piece) continue;
      block_ = block;
      start_ = start;
      bytes_ = static_cast<uint32_t>(std::min<uint64_t>(left, work_.chunk_bytes));
    }
    signature_ = work_.signature + block_bytes_;
    is_packet_ = block_bytes_ <= work_.packet_up_to;
    return has_data || cursor_.offset == 0;
  }

  SENNIT_DEVICE uint64_t chunk_in(const Buffer& buffer) const {
    return reinterpret_cast<uint64_t>(buffer.base) + buffer.block(block_).offset + start_;
  }
  // The slots of the rank's own region: partial results in all but the last, which holds the scaled input.
  SENNIT_DEVICE uint64_t scratch(uint32_t slot) const {
    return state_.neighbours[state_.rank].inbox + layout_.slot(cursor_.channel, slot);
  }
  SENNIT_DEVICE uint64_t scaled_input() const { return scratch(kLinkDepth - 1) + chunk_in(work_.input) % kVectorBytes; }
  SENNIT_DEVICE uint64_t local_address(Space space) const {
    if (space == Space::kScratch) return scratch(0) + block_ * work_.chunk_bytes;
    if (space == Space::kOutput) return chunk_in(work_.output);
    return scales_ ? scaled_input() : chunk_in(work_.input);
  }
  // Where a peer's GPU finds this chunk; 0 if nowhere.
  SENNIT_DEVICE uint64_t address_for(const Port& port, const Buffer& buffer) const {
    if (port.way.is_local) return chunk_in(buffer);
    if (buffer.window_shift == 0) return 0;
    const uint64_t shift = reinterpret_cast<const WindowRow*>(buffer.window_shift)->shift[port.peer];
    return shift == WindowRow::kUnmapped ? 0 : chunk_in(buffer) + shift;
  }
  SENNIT_DEVICE void place_in_slot(Port& port, bool is_packet, uint32_t skew) const {
    const uint32_t at = cursor_.piece * work_.chunk_bytes;
    port.address = is_packet ? port.way.packets(layout_) + 2 * at : port.way.slot(layout_) + at + skew;
    port.flag = is_packet ? port.way.packet_flag(signature_) : 0;
  }

  SENNIT_DEVICE bool stall_on(uint32_t peer) const {
    if (overdue_ != 0) report_stall(state_, peer, work_.tag, overdue_);
    return true;
  }

  // Fills in the ports, but for the addresses of sends.
  SENNIT_DEVICE Outcome poll() {
    bool waits = false, fails = false;
    for (uint32_t i = thread_; i < ports(); i += kWarpThreads) {
      const Operand from_table = operand(i);
      Port& port = beat_.port[i];
      port.peer = from_table.peer;
      port.is_link = from_table.space == Space::kLink;
      port.flag = 0;
      if (!port.is_link) {
        port.address = local_address(from_table.space);
      } else if (i >= move_.sources) {
        port.way = Way::to(state_, cursor_.channel, port.peer);
        if (!port.way.has_room(is_packet_)) waits = stall_on(port.peer);
      } else {
        port.way = Way::from(state_, cursor_.channel, port.peer);
        if (!port.way.has_arrived(port.header)) {
          waits = stall_on(port.peer);
        } else if (const int64_t excess = signature_excess(port.header, signature_)) {
          report_mismatch(state_, port.peer, work_.tag, excess, block_bytes_);
          fails = true;
        }
      }
    }
    if (any_in_warp(fails)) return Outcome::kFailed;
    if (any_in_warp(waits)) return Outcome::kStalled;
    for (uint32_t i = thread_; i < move_.sources; i += kWarpThreads) open_source(beat_.port[i]);
    sync_warp();
    return Outcome::kFilled;
  }

  SENNIT_DEVICE void open_source(Port& port) const {
    port.answer = 0;
    if (!port.is_link) return;
    const Kind kind = kind_in(port.header);
    if (kind != Kind::kPacket) port.way.acquire();
    if (kind == Kind::kLoan) {
      port.address = port.way.cell().data;
      port.answer = port.way.cell().answer;
    } else if (kind == Kind::kPlaced) {
      port.address = chunk_in(work_.output);
    } else {
      place_in_slot(port, kind == Kind::kPacket, skew_in(port.header));
    }
  }

  // Whether the send is a loan that only a receipt ends.
  SENNIT_DEVICE bool open_send(Port& port, Operand send, uint32_t skew) const {
    const uint64_t answer = send.request == Operand::kNoRequest ? 0 : beat_.port[send.request].answer;
    const bool may_lend = work_.may_lend && !is_packet_ && !scales_ && send.loan != Loan::kNever &&
                          !(send.loan == Loan::kOutOfPlace && work_.in_place);
    const uint64_t loan = may_lend && bytes_ != 0 ? address_for(port, work_.input) : 0;
    Kind kind = is_packet_ ? Kind::kPacket : Kind::kStaged;
    if (answer != 0) {
      kind = Kind::kPlaced;
      port.address = answer;
    } else if (loan != 0) {
      kind = Kind::kLoan;
      port.address = 0;
      port.way.cell().data = loan;
      port.way.cell().answer = send.loan == Loan::kAnswered ? address_for(port, work_.output) : 0;
    } else {
      place_in_slot(port, is_packet_, skew);
    }
    port.header = port.way.header(signature_, kind, skew);
    return kind == Kind::kLoan && send.loan != Loan::kAnswered;
  }

  SENNIT_DEVICE void open_destinations(bool ends_messages) {
    // A staged slot takes the first source's misalignment, so that both move as whole vectors.
    const uint64_t first_source = beat_.port[0].address;
    const uint32_t skew = is_packet_ || move_.span > 1 ? 0 : first_source % kVectorBytes;
    bool lends = false, stores = false, has_packets = false, is_ragged = false;
    for (uint32_t i = thread_; i < ports(); i += kWarpThreads) {
      Port& port = beat_.port[i];
      const bool is_source = i < move_.sources;
      if (is_source) {
        has_packets |= port.flag != 0;
        is_ragged |= port.flag != 0 || port.address % kVectorBytes != skew;
      } else {
        if (port.is_link) lends |= open_send(port, operand(i), skew);
        if (!move_.folds && port.address == first_source) port.address = 0;
        stores |= port.address != 0;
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
    describe(stores ? bytes_ : 0, skew, move_.sources, work_.op, move_.finishes ? work_.divisor : 1, move_.folds);
    beat_.has_packet_sources = has_packets;
    beat_.has_aligned_sources = !is_ragged;
    beat_.sources = move_.sources;
    beat_.ports = ports();
    beat_.ends_messages = ends_messages;
  }

  // A beat of its own, which multiplies the piece's input into scratch.
  SENNIT_DEVICE Outcome scale() {
    cursor_.is_scaled = true;
    if (thread_ != 0) return Outcome::kFilled;
    const uint64_t input = chunk_in(work_.input);
    describe(bytes_, input % kVectorBytes, 2, Op::kProd, 1, true);
    beat_.scales = beat_.has_aligned_sources = true;
    beat_.has_packet_sources = false;
    beat_.scalars = repeated_scalar();
    beat_.sources = 1;
    beat_.ports = 2;
    beat_.port[0].address = input;
    beat_.port[1].address = scaled_input();
    beat_.port[0].flag = beat_.port[1].flag = 0;
    return Outcome::kFilled;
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

  SENNIT_DEVICE void describe(uint32_t bytes, uint32_t skew, uint32_t sources, Op op, uint32_t divisor, bool folds) {
    const uint32_t mask = !folds ? 0 : sources <= 2 ? 1 : sources <= 4 ? 3 : kBatch - 1;
    beat_.state = &state_;
    beat_.layout = layout_;
    beat_.tag = work_.tag;
    beat_.bytes = bytes;
    beat_.skew = skew;
    beat_.folding = {sources, mask, divisor, op, is_signed(work_.type)};
    beat_.type = is_bitwise(op) ? Type::kUint32 : work_.type;
    beat_.folds = folds;
    beat_.scales = false;
  }

  const Work& work_;
  const Layout& layout_;
  RankState& state_;
  Cursor& cursor_;
  Beat& beat_;
  const Move move_;
  const uint32_t overdue_;
  const uint32_t thread_;
  uint64_t block_bytes_ = 0;  // of the Move's whole blocks
  uint64_t signature_ = 0;
  uint64_t start_ = 0;  // these three: of the cursor's piece
  uint32_t block_ = 0;
  uint32_t bytes_ = 0;
  bool is_packet_ = false;
  bool scales_ = false;
};

}  // namespace sennit::gpu
