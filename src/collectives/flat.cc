// One-shot and two-shot: ranks send straight to those who need their data. They wait once or twice, the least
// possible, and fold all contributions at once in rank order; but a rank has a link to every other.
#include "collectives/algorithms.h"

namespace sennit {
namespace {

// Starting after this rank, so that the ranks do not all call on the same one first.
OperandList other_ranks(const Seat& seat, Loan loan = Loan::kNever) {
  OperandList links;
  for (int i = 1; i < seat.size(); ++i) links.push_back(peer(seat.rank + i, loan));
  return links;
}

OperandList contributions(const Seat& seat) {
  OperandList sources;
  for (int rank = 0; rank < seat.size(); ++rank) sources.push_back(rank == seat.rank ? kInput : peer(rank));
  return sources;
}

void deal_blocks(Builder& b, const Seat& seat, Loan loan) {
  b.repeat(seat.size() - 1, up_from(seat.rank + 1), {kInput}, {peer(up_from(seat.rank + 1), loan)});
}

void collect_blocks(Builder& b, const Seat& seat) {
  b.repeat(seat.size() - 1, down_from(seat.rank - 1), {peer(down_from(seat.rank - 1))}, {kOutput});
}

}  // namespace

// A rank sends the whole buffer n-1 times: best when small.
Schedule one_shot_all_reduce(const Seat& seat) {
  Builder b(seat, 1);
  if (seat.size() > 1) b.move(0, {kInput}, other_ranks(seat, Loan::kOutOfPlace));
  b.finish(0, contributions(seat), {kOutput});
  return b.build();
}

// Each rank folds one block for all. It sends 2(n-1)/n of the buffer, the least possible.
Schedule two_shot_all_reduce(const Seat& seat) {
  Builder b(seat, seat.size());
  deal_blocks(b, seat, Loan::kAnswered);
  b.finish(seat.rank, contributions(seat), other_ranks(seat) + kOutput);
  collect_blocks(b, seat);
  return b.build();
}

Schedule one_shot_all_gather(const Seat& seat) {
  Builder b(seat, seat.size());
  b.move(seat.rank, {kInput}, other_ranks(seat, Loan::kAlways) + kOutput);
  collect_blocks(b, seat);
  return b.build();
}

Schedule one_shot_reduce_scatter(const Seat& seat) {
  Builder b(seat, seat.size());
  deal_blocks(b, seat, Loan::kAlways);
  b.finish(seat.rank, contributions(seat), {kOutput});
  return b.build();
}

Schedule one_shot_broadcast(const Seat& seat) {
  Builder b(seat, 1);
  if (seat.rank == seat.root) {
    b.move(0, {kInput}, other_ranks(seat, Loan::kAlways) + kOutput);
  } else {
    b.move(0, {peer(seat.root)}, {kOutput});
  }
  return b.build();
}

Schedule one_shot_reduce(const Seat& seat) {
  Builder b(seat, 1);
  if (seat.rank == seat.root) {
    b.finish(0, contributions(seat), {kOutput});
  } else {
    b.move(0, {kInput}, {peer(seat.root, Loan::kAlways)});
  }
  return b.build();
}

// All ranks share the arithmetic, and the root reads 2(n-1)/n of the buffer instead of n-1 times it.
Schedule two_shot_reduce(const Seat& seat) {
  Builder b(seat, seat.size());
  const bool is_root = seat.rank == seat.root;
  deal_blocks(b, seat, is_root ? Loan::kAnswered : Loan::kAlways);
  b.finish(seat.rank, contributions(seat), {is_root ? kOutput : peer(seat.root)});
  if (is_root) collect_blocks(b, seat);
  return b.build();
}

Schedule one_shot_all_to_all(const Seat& seat) {
  Builder b(seat, seat.size());
  deal_blocks(b, seat, Loan::kOutOfPlace);
  b.move(seat.rank, {kInput}, {kOutput});
  collect_blocks(b, seat);
  return b.build();
}

Schedule one_shot_gather(const Seat& seat) {
  Builder b(seat, seat.size());
  const bool is_root = seat.rank == seat.root;
  b.move(seat.rank, {kInput}, {is_root ? kOutput : peer(seat.root, Loan::kAlways)});
  if (is_root) collect_blocks(b, seat);
  return b.build();
}

Schedule one_shot_scatter(const Seat& seat) {
  Builder b(seat, seat.size());
  const bool is_root = seat.rank == seat.root;
  if (is_root) deal_blocks(b, seat, Loan::kAlways);
  b.move(seat.rank, {is_root ? kInput : peer(seat.root)}, {kOutput});
  return b.build();
}

Schedule one_shot_send(const Seat& seat) {
  Builder b(seat, 1);
  b.start_lane(kPointToPointChannel);
  b.move(0, {kInput}, {peer(seat.root, Loan::kAlways)});
  return b.build();
}

Schedule one_shot_recv(const Seat& seat) {
  Builder b(seat, 1);
  b.start_lane(kPointToPointChannel);
  b.move(0, {peer(seat.root)}, {kOutput});
  return b.build();
}

}  // namespace sennit
