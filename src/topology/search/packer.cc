#include "topology/search/packer.h"

#include <algorithm>
#include <limits>

namespace sennit::topo {

Packer::Packer(const Hops& hops)
    : hops_(hops), choices_(hops.stop_count()), closers_(std::max<size_t>(hops.ports.size(), 1)) {
  for (const int hop : hops.in[0]) closers_[std::max(hops.all[hop].rail, 0)].push_back(hop);
}

// A generator of our own, since the standard's distributions differ between libraries.
uint32_t Packer::draw() {
  seed_ = seed_ * 6364136223846793005U + 1442695040888963407U;
  return static_cast<uint32_t>(seed_ >> 33);
}

bool Packer::fits(int hop) const {
  for (const WireUse use : hops_.uses_of(hop)) {
    if (room_[use.wire] < use.cost * rate_) return false;
  }
  return true;
}

void Packer::book(int hop, int sign) {
  for (const WireUse use : hops_.uses_of(hop)) room_[use.wire] -= sign * use.cost * rate_;
}

void Packer::book(const Tour& tour, int sign) {
  for (const int hop : tour) book(hop, sign);
}

// Whether a stop that is still to come could end the tour.
bool Packer::can_close() {
  for (const int hop : closers_[std::max(hops_.all[tour_[0]].rail, 0)]) {
    ++work_;
    if (!is_visited_[hops_.all[hop].from] && fits(hop)) return true;
  }
  return false;
}

void Packer::list_choices(int stop, std::vector<Choice>& choices) {
  const int count = hops_.stop_count();
  const bool is_last = std::ssize(tour_) == count - 1;
  choices.clear();
  work_ += std::ssize(hops_.out[stop]);
  for (const int at : hops_.out[stop]) {
    const Hop& hop = hops_.all[at];
    if (is_last ? hop.to != 0 || hop.rail != hops_.all[tour_[0]].rail : is_visited_[hop.to]) continue;
    if (!fits(at)) continue;
    uint64_t key = order_ == Order::kRandom ? 0 : uint64_t{static_cast<uint8_t>(hop.distance)} << 60;
    if (order_ == Order::kNearestAndRoomiest) {
      constexpr Speed kAmple = (Speed{1} << 40) - 1;
      Speed least = kAmple;
      for (const WireUse use : hops_.uses_of(at)) least = std::min(least, room_[use.wire]);
      // Among equals the next GPU in the list, so that a ring on a switch is in the order of its ranks.
      key |= (kAmple - least) << 20 | (hop.to - stop + count) % count;
    } else {
      key |= draw();
    }
    choices.push_back({key, at});
  }
}

bool Packer::extend(int stop) {
  if (std::ssize(tour_) == hops_.stop_count()) return true;
  if (!tour_.empty() && std::ssize(tour_) < hops_.stop_count() - 1 && !can_close()) return false;
  std::vector<Choice>& choices = choices_[tour_.size()];
  list_choices(stop, choices);
  while (!choices.empty() && work_ < give_up_at_) {
    const auto best = std::min_element(choices.begin(), choices.end(), [](auto a, auto b) { return a.key < b.key; });
    const int hop = best->hop, next = hops_.all[hop].to;
    work_ += std::ssize(choices);
    choices.erase(best);
    book(hop, 1);
    tour_.push_back(hop);
    is_visited_[next] = true;
    if (extend(next)) return true;
    is_visited_[next] = false;
    tour_.pop_back();
    book(hop, -1);
  }
  return false;
}

void Packer::fill(std::vector<Tour>& tours, int wanted, Order order) {
  // Enough to walk a few times through all stops, and to try every order of a few.
  constexpr int64_t kLeastTourWork = 3000;
  order_ = order;
  while (std::ssize(tours) < wanted) {
    give_up_at_ = work_ + kLeastTourWork + 4 * std::ssize(hops_.all);
    tour_.clear();
    is_visited_.assign(hops_.stop_count(), false);
    is_visited_[0] = true;
    if (!extend(0)) return;
    tours.push_back(tour_);
  }
}

std::vector<Tour> Packer::pack(std::span<const Speed> room, Speed rate, int wanted, int patience, int64_t work_limit) {
  room_.assign(room.begin(), room.end());
  rate_ = rate;
  std::vector<Tour> tours;
  fill(tours, wanted, Order::kNearestAndRoomiest);
  std::vector<Tour> best = tours;
  for (int failures = 0; std::ssize(best) < wanted && failures < patience && work_ < work_limit; ++failures) {
    // A search that ended by itself has tried everything.
    if (best.empty() && work_ < give_up_at_) break;
    for (uint32_t removals = 1 + draw() % 3; removals > 0 && !tours.empty(); --removals) {
      std::swap(tours[draw() % tours.size()], tours.back());
      book(tours.back(), -1);
      tours.pop_back();
    }
    fill(tours, wanted, draw() % 4 == 0 ? Order::kRandom : Order::kNearestAtRandom);
    if (tours.size() > best.size()) failures = 0;
    if (tours.size() >= best.size()) {
      best = tours;
    } else if (tours.size() + 1 < best.size()) {
      for (const Tour& tour : tours) book(tour, -1);
      tours = best;
      for (const Tour& tour : tours) book(tour, 1);
    }
  }
  return best;
}

}  // namespace sennit::topo
