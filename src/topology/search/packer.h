// Fits rings of one rate into the room that the wires have.
#pragma once

#include "topology/search/hops.h"

namespace sennit::topo {

class Packer {
 public:
  explicit Packer(const Hops& hops);

  // As many as it finds, up to `wanted`. When no more fit, it takes a few out and refills in another order, until that
  // has failed `patience` times running or work() has reached `work_limit`.
  std::vector<Tour> pack(std::span<const Speed> room, Speed rate, int wanted, int patience, int64_t work_limit);

  // Hops looked at so far.
  int64_t work() const { return work_; }

 private:
  enum class Order : uint8_t { kNearestAndRoomiest, kNearestAtRandom, kRandom };
  struct Choice {
    uint64_t key;
    int hop;
  };

  void fill(std::vector<Tour>& tours, int wanted, Order order);
  bool extend(int stop);
  bool can_close();
  void list_choices(int stop, std::vector<Choice>& choices);
  bool fits(int hop) const;
  void book(int hop, int sign);
  void book(const Tour& tour, int sign);
  uint32_t draw();

  const Hops& hops_;
  std::vector<Speed> room_;
  Speed rate_ = 0;
  int64_t work_ = 0;
  uint64_t seed_ = 0;

  // The depth-first search for one tour.
  Order order_ = Order::kNearestAndRoomiest;
  int64_t give_up_at_ = 0;
  Tour tour_;
  std::vector<char> is_visited_;
  std::vector<std::vector<Choice>> choices_;  // at each depth
  std::vector<std::vector<int>> closers_;     // the hops into stop 0 on each rail, or all of them if there is no rail
};

}  // namespace sennit::topo
