// The scout: the warp that finds a block's next beat. It takes the block's seats in turn and never waits for one while
// another could go on, so any number of blocks, down to one, can run any launch without deadlock.
#pragma once

#include "kernels/cuda/transfer.cuh"

namespace sennit::gpu {

struct Seat {
  Cursor cursor;
  uint32_t call;
  uint16_t task;
  bool has_started;
};

// In shared memory.
struct ScoutMemory {
  alignas(8) std::byte work[sizeof(Work)];
  Layout layout;
  Seat seats[kMostSeatsInBlock];
  Draft drafts[kMostPorts];
};

class Scout {
 public:
  SENNIT_DEVICE Scout(const WorkList& list, ScoutMemory& memory)
      : list_(list.elsewhere != nullptr ? list.elsewhere : list.bytes),
        memory_(memory),
        seats_((list.seats - blockIdx.x + gridDim.x - 1) / gridDim.x) {
    for (uint32_t i = threadIdx.x; i < seats_; i += kWarpThreads) {
      const uint32_t number = blockIdx.x + i * gridDim.x;
      uint32_t call = 0;
      while (listed(call).end_seat <= number) ++call;
      memory.seats[i] = {{}, call, static_cast<uint16_t>(number - listed(call).first_seat), false};
    }
    sync_warp();
  }

  // While the previous beat is unfinished the peers may need it, so the scout leaves this one empty rather than wait.
  SENNIT_DEVICE void fill(Beat& beat) {
    const bool may_wait = !previous_is_filled_;
    if (threadIdx.x == 0) {
      beat.copies = 0;
      beat.ends_messages = false;
      beat.finished_tasks = nullptr;
    }
    Patience patience;
    uint32_t overdue = 0;
    for (;;) {
      previous_is_filled_ = try_each_seat(beat, overdue);
      if (previous_is_filled_ || !may_wait || seats_ == 0) break;
      overdue = __shfl_sync(kWholeWarp, patience.overdue(), 0);
    }
    if (threadIdx.x == 0) beat.is_last = seats_ == 0 && may_wait && !previous_is_filled_;
  }

 private:
  static constexpr uint32_t kNoCall = ~0U;

  SENNIT_DEVICE const Work& listed(uint32_t call) const { return reinterpret_cast<const Work*>(list_)[call]; }
  SENNIT_DEVICE Work& work() const { return *reinterpret_cast<Work*>(memory_.work); }

  SENNIT_DEVICE bool try_each_seat(Beat& beat, uint32_t overdue) {
    for (uint32_t untried = seats_; untried > 0; --untried) {
      if (turn_ >= seats_) turn_ = 0;
      Seat seat = memory_.seats[turn_];
      Outcome outcome = Outcome::kSkipped;
      while (outcome == Outcome::kSkipped && seat.call != kNoCall) outcome = advance(seat, beat, overdue);
      if (outcome == Outcome::kStalled && overdue != 0 && any_in_warp(must_give_up(*work().state))) {
        outcome = Outcome::kFailed;
      }
      if (outcome == Outcome::kFailed && seat.has_started) void_loans(seat.cursor);
      const bool has_ended = outcome == Outcome::kFailed || seat.call == kNoCall;
      if (has_ended) --seats_;
      sync_warp();
      if (threadIdx.x == 0) memory_.seats[turn_] = has_ended ? memory_.seats[seats_] : seat;
      sync_warp();
      if (!has_ended) ++turn_;
      if (outcome == Outcome::kFilled) return true;
    }
    return false;
  }

  SENNIT_DEVICE Outcome advance(Seat& seat, Beat& beat, uint32_t overdue) {
    load_work(seat.call);
    if (!seat.has_started) return start_task(seat);
    Cursor& cursor = seat.cursor;
    const bool round_is_over = cursor.move == cursor.lane.move_count;
    if (round_is_over && cursor.more) {
      cursor.offset += uint64_t{work().chunk_bytes} * work().stripes;
      cursor.move = 0;
      cursor.more = false;
      return Outcome::kSkipped;
    }
    Transfer transfer(work(), memory_.layout, cursor, memory_.drafts, beat, overdue);
    if (!round_is_over) return transfer.run();
    if (cursor.lent && !transfer.loans_are_back()) return Outcome::kStalled;
    return end_task(seat, beat);
  }

  SENNIT_DEVICE Outcome start_task(Seat& seat) {
    const Work& call = work();
    RankState& state = *call.state;
    if (seat.task >= call.tasks) {
      go_to_next_call(seat);
      return Outcome::kSkipped;
    }
    const uint32_t stripe = seat.task / call.program.lane_count;
    const Lane lane = table_entry<Lane>(state, call.program.lanes, seat.task % call.program.lane_count);
    if (any_in_warp(is_set(state.failed))) return Outcome::kFailed;
    if (call.tasks_before != 0 && any_in_warp(count_acquire(state.finished[call.chain]) < call.tasks_before)) {
      return Outcome::kStalled;
    }
    seat.cursor = {};
    seat.cursor.offset = uint64_t{call.chunk_bytes} * stripe;
    seat.cursor.lane = lane;
    seat.cursor.channel = call.first_channel + stripe * call.program.width + lane.channel;
    seat.has_started = true;
    return Outcome::kSkipped;
  }

  SENNIT_DEVICE Outcome end_task(Seat& seat, Beat& beat) {
    const Work& call = work();
    go_to_next_call(seat);
    if (call.chain_tasks == call.tasks) return Outcome::kSkipped;
    if (threadIdx.x == 0) {
      beat.finished_tasks = &call.state->finished[call.chain];
      beat.chain_tasks = call.chain_tasks;
    }
    return Outcome::kFilled;
  }

  // A peer's kernel may start long after this one has ended, and must not take up a loan then.
  SENNIT_DEVICE void void_loans(const Cursor& cursor) const {
    const RankState& state = *work().state;
    const Move loans = table_entry<Move>(state, cursor.lane.moves, cursor.lane.move_count);
#pragma unroll 1
    for (uint32_t i = threadIdx.x; i < loans.destinations; i += kWarpThreads) {
      Way::to(state, cursor.channel, table_entry<Operand>(state, loans.operands, i).peer).void_loans();
    }
  }

  SENNIT_DEVICE void go_to_next_call(Seat& seat) const {
    seat.call = work().tasks_before + work().tasks < work().chain_tasks ? seat.call + 1 : kNoCall;
    seat.has_started = false;
  }

  SENNIT_DEVICE void load_work(uint32_t call) {
    if (call == loaded_) return;
    loaded_ = call;
    static_assert(sizeof(Work) <= kWarpThreads * sizeof(uint64_t));
    constexpr size_t kInputTable = offsetof(Work, input) + offsetof(Buffer, table);
    constexpr size_t kOutputTable = offsetof(Work, output) + offsetof(Buffer, table);
    sync_warp();
    if (const size_t at = threadIdx.x * sizeof(uint64_t); at < sizeof(Work)) {
      uint64_t word = *reinterpret_cast<const uint64_t*>(list_ + call * sizeof(Work) + at);
      if ((at == kInputTable || at == kOutputTable) && word != 0) word += reinterpret_cast<uint64_t>(list_);
      if (at == offsetof(Work, state)) memory_.layout = reinterpret_cast<const RankState*>(word)->layout;
      *reinterpret_cast<uint64_t*>(memory_.work + at) = word;
    }
    sync_warp();
  }

  const std::byte* const list_;
  ScoutMemory& memory_;
  uint32_t seats_;  // that have not ended
  uint32_t turn_ = 0;
  uint32_t loaded_ = kNoCall;
  bool previous_is_filled_ = false;
};

}  // namespace sennit::gpu
