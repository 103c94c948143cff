// Recursive halving and doubling. A rank works on a run of blocks that starts at its own. Halving hands the far half of
// the run to the rank at which that half starts; doubling is the same backwards. Peers lie at a distance around the
// circle of ranks, not across a bit, so any rank count takes ceil(log2 n) steps each way and sends the least possible.
#include "collectives/algorithms.h"

namespace sennit {
namespace {

void halve(Builder& b, const Seat& seat) {
  const int me = seat.rank;
  Operand partial = kInput;
  for (int run = seat.size(); run > 1; run -= run / 2) {
    const int given = run / 2, kept = run - given;
    b.move(me + kept, {partial}, {peer(me + kept)}).span = given;
    if (kept == 1) {
      b.finish(me, {peer(me - kept), partial}, {kOutput});
      return;
    }
    b.move(me, {peer(me - kept), partial}, {kScratch}).span = given;
    // An odd run leaves a block that nobody added to.
    if (kept > given && partial.space == Space::kInput) b.move(me + given, {kInput}, {kScratch});
    partial = kScratch;
  }
}

void double_up_to(int run, Builder& b, const Seat& seat) {
  if (run == 1) return;
  const int me = seat.rank, gained = run / 2, held = run - gained;
  double_up_to(held, b, seat);
  b.move(me, {kOutput}, {peer(me - held)}).span = gained;
  b.move(me + held, {peer(me + held)}, {kOutput}).span = gained;
}

}  // namespace

Schedule halving_doubling_all_reduce(const Seat& seat) {
  Builder b(seat, seat.size());
  halve(b, seat);
  double_up_to(seat.size(), b, seat);
  return b.build();
}

Schedule halving_reduce_scatter(const Seat& seat) {
  Builder b(seat, seat.size());
  halve(b, seat);
  return b.build();
}

Schedule doubling_all_gather(const Seat& seat) {
  Builder b(seat, seat.size());
  b.move(seat.rank, {kInput}, {kOutput});
  double_up_to(seat.size(), b, seat);
  return b.build();
}

}  // namespace sennit
