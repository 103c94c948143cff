// Rings: a rank hears only from the one before it and speaks only to the one after.
#include "collectives/algorithms.h"

namespace sennit {
namespace {

// Blocks and peers are counted in ring positions.
struct Ring : Builder {
  Ring(const Seat& seat, int blocks) : Builder(seat, blocks), n(seat.size()), me(seat.graph.position[seat.rank]) {
    count_along(seat.graph.ring);
  }

  // Passes partial sums on, until the one that `previous` sends next lacks only this rank's share.
  void gather_shares() {
    move(me - 1, {kInput}, {next_on_loan});
    repeat(n - 2, down_from(me - 2), {previous, kInput}, {next});
  }

  // Keeps and passes on the other ranks' finished blocks.
  void deliver_blocks() {
    repeat(n - 2, down_from(me - 1), {previous}, {next, kOutput});
    move(me + 1, {previous}, {kOutput});
  }

  int hops_after(const Seat& seat, int rank) const { return Index(me - seat.graph.position[rank]).at(0, n); }

  const int n, me;
  const Operand previous = peer(me - 1), next = peer(me + 1), next_on_loan = peer(me + 1, Loan::kAlways);
};

}  // namespace

// Each block travels the ring twice: once gathering every rank's share, once delivering the sum.
// A rank sends 2(n-1)/n of the buffer, the least possible, but waits 2(n-1) times: best when large.
Schedule ring_all_reduce(const Seat& seat) {
  Ring r(seat, seat.size());
  r.gather_shares();
  r.finish(r.me, {r.previous, kInput}, {r.next, kOutput});
  r.deliver_blocks();
  return r.build();
}

Schedule ring_reduce_scatter(const Seat& seat) {
  Ring r(seat, seat.size());
  r.gather_shares();
  r.finish(r.me, {r.previous, kInput}, {kOutput});
  return r.build();
}

Schedule ring_all_gather(const Seat& seat) {
  Ring r(seat, seat.size());
  r.move(r.me, {kInput}, {r.next_on_loan, kOutput});
  r.deliver_blocks();
  return r.build();
}

// A pipeline that starts at the root. Every rank sends the buffer once at most.
Schedule ring_broadcast(const Seat& seat) {
  Ring r(seat, 1);
  const int hops = r.hops_after(seat, seat.root);
  if (hops == 0) {
    r.move(0, {kInput}, {r.next_on_loan, kOutput});
  } else if (hops < r.n - 1) {
    r.move(0, {r.previous}, {r.next, kOutput});
  } else {
    r.move(0, {r.previous}, {kOutput});
  }
  return r.build();
}

// A pipeline that ends at the root.
Schedule ring_reduce(const Seat& seat) {
  Ring r(seat, 1);
  const int hops = r.hops_after(seat, seat.root);
  if (hops == 0) {
    r.finish(0, {r.previous, kInput}, {kOutput});
  } else if (hops == 1) {
    r.move(0, {kInput}, {r.next_on_loan});
  } else {
    r.move(0, {r.previous, kInput}, {r.next});
  }
  return r.build();
}

}  // namespace sennit
