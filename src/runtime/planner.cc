#include "runtime/planner.h"

#include <algorithm>

#include "base/log.h"
#include "runtime/net/network.h"

namespace sennit {

Planner::Planner(const shm::Segment& segment, int rank, std::vector<shm::Neighbour> neighbours, RankGraph graph,
                 net::Network* network)
    : segment_(segment),
      rank_(rank),
      neighbours_(std::move(neighbours)),
      graph_(std::move(graph)),
      network_(network),
      slices_(network == nullptr ? 1 : (graph_.most_in_a_machine() == 1 ? kFarLinkDepth : kLinkDepth) / 2) {}

Plan& Planner::make_plan(Collective collective, Algorithm algorithm, int root) {
  const Schedule schedule = make_schedule(algorithm, collective, {graph_, rank_, root});
  auto plan = std::make_unique<Plan>();
  plan->blocks = schedule.blocks;
  plan->scratch_blocks = schedule.has_one_scratch_block ? 1 : schedule.blocks;
  size_t most_operands = 0;
  for (const Lane& lane : schedule.lanes) {
    BoundLane& bound = plan->lanes.emplace_back();
    for (const Move& move : unroll(schedule, lane)) {
      BoundMove& added = bound.moves.emplace_back(bind(move, lane.channel));
      for (const BoundLink& send : added.sends) {
        if (send.loan != Loan::kNever) bound.borrowers.push_back(send.link);
      }
      for (const BoundFarLink& send : added.far_sends) {
        if (std::ranges::count(bound.far_sends, send.link) == 0) bound.far_sends.push_back(send.link);
      }
      if (algorithm == Algorithm::kOneShot && added.sends.size() > 1 && network_ == nullptr) added.outbox = outbox();
      plan->leaves_machine |= added.leaves_machine;
      most_operands = std::max({most_operands, move.sources.size(), move.destinations.size()});
      plan->widest_span = std::max(plan->widest_span, added.span);
      plan->rereads_output |= added.local_source == Space::kOutput;
    }
  }
  for (BoundLane& lane : plan->lanes) {
    if (std::none_of(lane.moves.begin(), lane.moves.end(), [](auto& move) { return move.writes_scratch; })) continue;
    const size_t bytes = size_t{slices_} * plan->scratch_blocks * (segment_.layout().slot_bytes / plan->widest_span);
    lane.scratch = std::make_unique_for_overwrite<std::byte[]>(bytes);
    scratch_bytes_ += bytes;
  }
  plan->sources.resize(most_operands);
  plan->destinations.resize(most_operands);
  log(LogLevel::kDebug, "rank {} planned {} as {}, root or peer {}.", rank_, name_of(collective), name_of(algorithm),
      root);

  auto& by_root = plans_[static_cast<int>(collective)][static_cast<int>(algorithm)];
  if (by_root.size() <= static_cast<size_t>(root)) by_root.resize(root + 1);
  return *(by_root[root] = std::move(plan));
}

BoundMove Planner::bind(const Move& move, int channel) {
  BoundMove bound;
  bound.block = move.block.base;
  bound.span = move.span;
  bound.finishes = move.finishes;
  bound.folds = move.folds();
  bound.partials = move.partials;
  for (const Operand& source : move.sources) {
    const uint32_t place = bound.source_count++;
    if (source.space != Space::kLink) {
      bound.local_source = source.space;
      bound.local_place = place;
    } else if (FarLink* far = far_link(source.peer.base, channel)) {
      bound.far_receives.push_back({far, place});
    } else {
      bound.receives.push_back({link(source.peer.base, channel), place});
    }
  }
  for (const Operand& destination : move.destinations) {
    bound.writes_output |= destination.space == Space::kOutput;
    bound.writes_scratch |= destination.space == Space::kScratch;
    if (destination.space != Space::kLink) continue;
    if (FarLink* far = far_link(destination.peer.base, channel)) {
      bound.far_sends.push_back({far, 0, destination.loan});
      continue;
    }
    BoundLink& send = bound.sends.emplace_back(BoundLink{link(destination.peer.base, channel), 0, destination.loan});
    for (const BoundLink& receive : bound.receives) {
      if (receive.link == send.link) send.request = &receive;
    }
  }
  bound.leaves_machine = !bound.far_receives.empty() || !bound.far_sends.empty();
  return bound;
}

// Null for a peer on this machine.
FarLink* Planner::far_link(int peer, int channel) const {
  if (network_ == nullptr || graph_.share_machine(rank_, peer)) return nullptr;
  return &network_->host_link(peer, channel);
}

Link* Planner::link(int peer, int channel) {
  const int key = peer * kChannelCount + channel;
  auto found = links_.find(key);
  if (found == links_.end())
    found = links_.emplace(key, segment_.connect(place_of(rank_), place_of(peer), neighbour(peer), channel)).first;
  return found->second.get();
}

Outbox* Planner::outbox() {
  if (outbox_ == nullptr) outbox_ = segment_.open_outbox(rank_, graph_.size() - 1);
  return outbox_.get();
}

size_t Planner::memory_bytes() const {
  return links_.size() * (sizeof(Link) + segment_.layout().link_bytes / 2) +
         (outbox_ != nullptr ? segment_.layout().outbox_bytes : 0) + scratch_bytes_ +
         (network_ != nullptr ? network_->memory_bytes() : 0);
}

}  // namespace sennit
