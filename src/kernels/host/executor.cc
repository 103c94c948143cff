#include "kernels/host/executor.h"

#include <tuple>

#include "kernels/host/transfer.h"

namespace sennit::host {
namespace {

// Returns a link whose sends are still unfinished, if there is one.
FarLink* push_far_sends(const BoundLane& lane) {
  FarLink* unflushed = nullptr;
  for (FarLink* link : lane.far_sends) {
    if (!link->is_flushed()) unflushed = link;
  }
  return unflushed;
}

}  // namespace

Progress Executor::advance(Plan& plan, const Binding& binding, uint32_t polls) {
  if (plan.lanes.size() == 1) return advance_lane(plan, plan.lanes[0], binding, polls);
  bool advanced = false, done = true;
  for (BoundLane& lane : plan.lanes) {
    if (lane.cursor.done) continue;
    const Progress progress = advance_lane(plan, lane, binding, 0);
    if (progress == Progress::kFailed) return progress;
    advanced |= progress != Progress::kStalled;
    done &= progress == Progress::kDone;
  }
  if (done) return Progress::kDone;
  return advanced ? Progress::kAdvanced : Progress::kStalled;
}

Progress Executor::advance_lane(Plan& plan, BoundLane& lane, const Binding& binding, uint32_t polls) {
  BoundLane::Cursor& cursor = lane.cursor;
  // Getting past one link counts as advancing, or a peer that had sent its part and left would be blamed.
  const auto place = [&cursor] { return std::tuple(cursor.move, cursor.slice, cursor.ready, cursor.awaited_far); };
  const auto stop = [&, before = place()] { return place() == before ? Progress::kStalled : Progress::kAdvanced; };
  cursor.awaited = nullptr;
  cursor.awaited_far = nullptr;
  FarLink* unflushed = push_far_sends(lane);
  if (!cursor.closing) {
    while (cursor.move < lane.moves.size()) {
      const Progress progress = Transfer(*this, plan, lane, binding).run(polls);
      if (progress != Progress::kDone) return progress == Progress::kFailed ? progress : stop();
      if (++cursor.slice < binding.slices) continue;
      cursor.slice = 0;
      ++cursor.move;
    }
    if (std::exchange(cursor.more, false)) {
      cursor.move = 0;
      cursor.offset += binding.slices * binding.chunk_bytes;
      return Progress::kAdvanced;
    }
    cursor.closing = true;
    unflushed = push_far_sends(lane);
  }
  for (; cursor.lent && cursor.ready < lane.borrowers.size(); ++cursor.ready) {
    Link* borrower = lane.borrowers[cursor.ready];
    if (!spin_until(polls, [&] { return borrower->loans_are_back(); })) {
      cursor.awaited = borrower;
      return stop();
    }
  }
  if ((cursor.awaited_far = unflushed) != nullptr) return stop();
  cursor.done = true;
  return Progress::kDone;
}

std::optional<Protocol> Executor::protocol_used() const {
  if (kinds_used_ == 0) return std::nullopt;
  if (kinds_used_ >= 1U << static_cast<int>(MessageKind::kLoan)) return Protocol::kDirect;
  return kinds_used_ >= 1U << static_cast<int>(MessageKind::kStaged) ? Protocol::kStaged : Protocol::kPacket;
}

std::byte* Executor::bounce(size_t number) {
  while (bounces_.size() <= number) bounces_.push_back(std::make_unique_for_overwrite<std::byte[]>(setup_.slot_bytes));
  return bounces_[number].get();
}

}  // namespace sennit::host
