// Makes each plan, and connects its links, at first use.
#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "collectives/algorithms.h"
#include "protocol/plan.h"
#include "transport/shm/neighbour.h"
#include "transport/shm/segment.h"

namespace sennit {

namespace net {
class Network;
}

// Used by the thread that issues calls. Making a plan does not disturb one that another thread is running.
class Planner {
 public:
  // `neighbours` are the ranks of this machine, in order. `network` is null if those are all.
  Planner(const shm::Segment& segment, int rank, std::vector<shm::Neighbour> neighbours, RankGraph graph,
          net::Network* network);

  // `root` is 0 for a collective that has none.
  Plan& plan(Collective collective, Algorithm algorithm, int root) {
    auto& by_root = plans_[static_cast<int>(collective)][static_cast<int>(algorithm)];
    if (static_cast<size_t>(root) < by_root.size() && by_root[root] != nullptr) [[likely]]
      return *by_root[root];
    return make_plan(collective, algorithm, root);
  }

  const RankGraph& graph() const { return graph_; }
  shm::Neighbour& neighbour(int rank) { return neighbours_[place_of(rank)]; }
  // For a call with more than one chunk. Every schedule is proved at a depth of two messages.
  uint32_t slices() const { return slices_; }
  size_t memory_bytes() const;

 private:
  Plan& make_plan(Collective collective, Algorithm algorithm, int root);
  BoundMove bind(const Move& move, int channel);
  int place_of(int rank) const { return network_ == nullptr ? rank : graph_.place_in_machine(rank); }
  FarLink* far_link(int peer, int channel) const;
  Link* link(int peer, int channel);
  Outbox* outbox();

  const shm::Segment& segment_;
  int rank_;
  std::vector<shm::Neighbour> neighbours_;
  RankGraph graph_;
  net::Network* network_;
  uint32_t slices_;
  std::unordered_map<int, std::unique_ptr<Link>> links_;
  std::vector<std::unique_ptr<Plan>> plans_[kCollectiveCount][kAllAlgorithmCount];
  std::unique_ptr<Outbox> outbox_;
  size_t scratch_bytes_ = 0;
};

}  // namespace sennit
