// Rings and trees across machines that hold several ranks. Only one copy of a block enters or leaves a machine, through
// the rank that carries it there, and the carrier deals with the machine's other ranks directly. Blocks have different
// carriers, so that each rank's NIC takes its share, and a block keeps to one rail.
#include <algorithm>

#include "collectives/algorithms.h"

namespace sennit {
namespace {

// A block's rail is the place of its carrier among the ranks of a machine.
class Crew : public Builder {
 public:
  // `first_rail` is the place that counts as rail 0.
  Crew(const Seat& seat, int blocks, int first_rail = 0)
      : Builder(seat, blocks),
        machines(seat.graph.machines),
        count(static_cast<int>(machines.size())),
        here(seat.graph.machine_of(seat.rank)),
        rails(seat.graph.fewest_in_a_machine()),
        rank_(seat.rank),
        first_rail_(first_rail) {}

  int wrapped(int machine) const { return Index(machine).at(0, count); }
  int carrier(int machine, int rail) const {
    const std::vector<int>& ranks = machines[wrapped(machine)];
    return ranks[(first_rail_ + rail) % ranks.size()];
  }
  bool carries(int rail) const { return carrier(here, rail) == rank_; }
  OperandList carriers(const std::vector<int>& others, int rail) const {
    OperandList links;
    for (const int machine : others) links.push_back(peer(carrier(machine, rail)));
    return links;
  }
  OperandList with_mates(OperandList list) const {
    for (const int rank : machines[here]) {
      if (rank != rank_) list.push_back(peer(rank));
    }
    return list;
  }

  // Each of these four does nothing on a rank whose part it is not.
  void give(int block, int rail) {
    if (!carries(rail)) pass(block, {kInput}, {peer(carrier(here, rail))});
  }
  void fold(int block, int rail, const OperandList& upstream, const OperandList& onward, bool finishes = false) {
    if (carries(rail)) pass(block, with_mates(upstream) + kInput, onward).finishes = finishes;
  }
  void spread(int block, int rail, const Operand& source, const OperandList& onward) {
    if (carries(rail)) pass(block, {source}, with_mates(onward) + kOutput);
  }
  void collect(int block, int rail) {
    if (!carries(rail)) move(block, {peer(carrier(here, rail))}, {kOutput});
  }

  // What is merely the input is lent.
  Move& pass(int block, OperandList sources, OperandList destinations) {
    for (Operand& destination : destinations) {
      const bool is_input = sources.size() == 1 && sources[0].space == Space::kInput;
      if (is_input && destination.space == Space::kLink) destination.loan = Loan::kAlways;
    }
    return move(block, std::move(sources), std::move(destinations));
  }

  const std::vector<std::vector<int>>& machines;
  const int count, here, rails;

 private:
  const int rank_, first_rail_;
};

struct Load {
  int block;
  int rail;
};

// Around the ring of machines, each of which owns some blocks. `loads(machine)` are those, on different carriers.
template <class Loads>
void fold_around(Crew& c, const Loads& loads, bool spreads_result) {
  for (int step = 1; step <= c.count; ++step) {
    const std::vector<Load> turn = loads(c.wrapped(c.here - step));
    for (const auto [block, rail] : turn) c.give(block, rail);
    for (const auto [block, rail] : turn) {
      const OperandList upstream = step > 1 ? c.carriers({c.here - 1}, rail) : OperandList{};
      const OperandList next = c.carriers({c.here + 1}, rail);
      const OperandList last = spreads_result ? c.with_mates(next) + kOutput : OperandList{kOutput};
      c.fold(block, rail, upstream, step < c.count ? next : last, step == c.count);
    }
  }
}

template <class Loads>
void spread_around(Crew& c, const Loads& loads, bool owners_have_sent) {
  for (int step = 0; step < c.count; ++step) {
    const std::vector<Load> turn = loads(c.wrapped(c.here - step));
    for (const auto [block, rail] : turn) {
      if (step == 0 && owners_have_sent) break;
      c.spread(block, rail, step == 0 ? kInput : peer(c.carrier(c.here - 1, rail)),
               step + 1 < c.count ? c.carriers({c.here + 1}, rail) : OperandList{});
    }
    for (const auto [block, rail] : turn) c.collect(block, rail);
  }
}

// Each rank owns a block. Machines with more ranks than the smallest has take several passes.
template <class Pass>
Schedule in_passes(const Seat& seat, const Pass& pass) {
  Crew c(seat, seat.size());
  for (int first = 0; first < seat.graph.most_in_a_machine(); first += c.rails) {
    pass(c, [&](int machine) {
      const std::vector<int>& ranks = c.machines[machine];
      std::vector<Load> loads;
      for (int rail = first; rail < std::min(first + c.rails, static_cast<int>(ranks.size())); ++rail) {
        loads.push_back({ranks[rail], rail});
      }
      return loads;
    });
  }
  return c.build();
}

// The machines as a tree that hangs from the root's, where the root carries block 0. A chain takes a block on each
// rail. A binary tree is for short messages, and takes one.
struct Hung : Crew {
  Hung(const Seat& seat, int root, int branches)
      : Crew(seat, branches == 1 ? seat.graph.fewest_in_a_machine() : 1, seat.graph.place_in_machine(root)),
        blocks(branches == 1 ? rails : 1) {
    const int top = seat.graph.machine_of(root), node = wrapped(here - top);
    if (node != 0) above = {top + (node - 1) / branches};
    for (int child = branches * node + 1; child <= branches * (node + 1) && child < count; ++child) {
      below.push_back(top + child);
    }
  }

  void send_up() {
    for (int block = 0; block < blocks; ++block) give(block, block);
    for (int block = 0; block < blocks; ++block) fold(block, block, carriers(below, block), carriers(above, block));
  }
  void send_down() {
    for (int block = 0; block < blocks; ++block)
      spread(block, block, carriers(above, block)[0], carriers(below, block));
    for (int block = 0; block < blocks; ++block) collect(block, block);
  }

  const int blocks;
  std::vector<int> above, below;
};

Schedule broadcast_down(const Seat& seat, int branches) {
  Hung h(seat, seat.root, branches);
  if (!h.above.empty()) h.send_down();
  for (int block = 0; block < h.blocks && h.above.empty(); ++block) {
    const OperandList onward = h.carries(block) ? h.carriers(h.below, block) : OperandList{};
    if (seat.rank == seat.root) {
      h.pass(block, {kInput}, h.with_mates(onward) + kOutput);
    } else {
      h.move(block, {peer(seat.root)}, onward + kOutput);
    }
  }
  return h.build();
}

Schedule reduce_up(const Seat& seat, int branches) {
  Hung h(seat, seat.root, branches);
  if (!h.above.empty()) {
    h.send_up();
    return h.build();
  }
  const bool is_root = seat.rank == seat.root;
  for (int block = 0; block < h.blocks; ++block) h.give(block, block);
  for (int block = 0; block < h.blocks; ++block) {
    h.fold(block, block, h.carriers(h.below, block), {is_root ? kOutput : peer(seat.root)}, true);
  }
  for (int block = 0; block < h.blocks && is_root; ++block) h.collect(block, block);
  return h.build();
}

}  // namespace

// Each of m machines sends 2(m-1)/m of the buffer, the least possible.
Schedule machine_ring_all_reduce(const Seat& seat) {
  Crew c(seat, seat.graph.fewest_in_a_machine() * static_cast<int>(seat.graph.machines.size()));
  const auto loads = [&](int machine) {
    std::vector<Load> on_each_rail(c.rails);
    for (int rail = 0; rail < c.rails; ++rail) on_each_rail[rail] = {machine * c.rails + rail, rail};
    return on_each_rail;
  };
  fold_around(c, loads, true);
  spread_around(c, loads, true);
  return c.build();
}

Schedule machine_ring_reduce_scatter(const Seat& seat) {
  return in_passes(seat, [](Crew& c, const auto& loads) { fold_around(c, loads, false); });
}

Schedule machine_ring_all_gather(const Seat& seat) {
  return in_passes(seat, [](Crew& c, const auto& loads) { spread_around(c, loads, false); });
}

Schedule machine_ring_broadcast(const Seat& seat) { return broadcast_down(seat, 1); }
Schedule machine_ring_reduce(const Seat& seat) { return reduce_up(seat, 1); }
Schedule machine_tree_broadcast(const Seat& seat) { return broadcast_down(seat, 2); }
Schedule machine_tree_reduce(const Seat& seat) { return reduce_up(seat, 2); }

Schedule machine_tree_all_reduce(const Seat& seat) {
  Hung h(seat, seat.graph.ring[0], 2);
  if (h.above.empty() && h.carries(0)) {
    h.fold(0, 0, h.carriers(h.below, 0), h.with_mates(h.carriers(h.below, 0)) + kOutput, true);
    return h.build();
  }
  h.send_up();
  h.start_lane(0);
  h.above.empty() ? h.collect(0, 0) : h.send_down();
  return h.build();
}

}  // namespace sennit
