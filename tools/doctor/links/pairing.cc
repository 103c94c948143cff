#include "doctor/links/pairing.h"

#include <algorithm>
#include <map>
#include <set>

namespace sennit::command::doctor {
namespace {

constexpr size_t kMostMeshed = 8, kMostSharedMemoryPairs = 4;

// In a circle, each rank meets the one a stride ahead.
void pair_up(const std::vector<int>& ranks, bool on_gpus, bool is_thorough, std::vector<Pair>& pairs) {
  const size_t n = ranks.size();
  std::set<size_t> strides{1, n / 2};
  if (is_thorough) strides.insert({2, n <= kMostMeshed ? 3 : n / 3});
  for (const size_t stride : strides) {
    if (stride == 0 || 2 * stride > n) continue;
    for (size_t i = 0; i < (2 * stride == n ? stride : n); ++i) {
      const auto [low, high] = std::minmax(ranks[i], ranks[(i + stride) % n]);
      pairs.push_back({low, high, on_gpus});
    }
  }
}

}  // namespace

std::vector<Pair> choose_pairs(const Seats& seats) {
  std::map<uint64_t, std::vector<int>> ranks_of, gpus_of;  // by machine
  std::vector<int> leaders;
  std::vector<std::vector<int>> rails;  // each machine's first GPU, its second, and so on
  for (int rank = 0; rank < std::ssize(seats); ++rank) {
    const Seat& seat = seats[rank];
    if (ranks_of[seat.machine].empty()) leaders.push_back(rank);
    ranks_of[seat.machine].push_back(rank);
    // Processes on one GPU take turns, so only the first is tested.
    std::vector<int>& gpus = gpus_of[seat.machine];
    const auto shares_gpu = [&](int other) { return text_in(seats[other].gpu) == text_in(seat.gpu); };
    if (seat.gpu[0] == '\0' || std::ranges::any_of(gpus, shares_gpu)) continue;
    rails.resize(std::max(rails.size(), gpus.size() + 1));
    rails[gpus.size()].push_back(rank);
    gpus.push_back(rank);
  }
  std::vector<Pair> pairs;
  pair_up(leaders, false, true, pairs);
  for (const int leader : leaders) {
    const std::vector<int>& ranks = ranks_of[seats[leader].machine];
    const size_t count = std::min((ranks.size() + 1) / 2, ranks.size() > 1 ? kMostSharedMemoryPairs : 0);
    for (size_t i = 0; i < count; ++i) {
      const size_t first = std::min(i * ((ranks.size() + 1) / 2) / count * 2, ranks.size() - 2);
      pairs.push_back({ranks[first], ranks[first + 1], false});
    }
  }
  for (const std::vector<int>& rail : rails) pair_up(rail, true, false, pairs);
  for (const int leader : leaders) pair_up(gpus_of[seats[leader].machine], true, true, pairs);
  return pairs;
}

std::vector<Round> deal_rounds(const std::vector<Pair>& pairs, const Seats& seats) {
  std::vector<Round> rounds;
  std::vector<std::set<uint64_t>> busy;
  for (const Pair& pair : pairs) {
    const uint64_t one = seats[pair.from].kernel, other = seats[pair.to].kernel;
    size_t round = 0;
    while (round < rounds.size() && (busy[round].contains(one) || busy[round].contains(other))) ++round;
    rounds.resize(std::max(rounds.size(), round + 1));
    busy.resize(rounds.size());
    rounds[round].push_back(pair);
    busy[round].insert({one, other});
  }
  return rounds;
}

}  // namespace sennit::command::doctor
