#include "collectives/host_model.h"

#include <algorithm>
#include <cmath>

#include "collectives/cost.h"

namespace sennit {
namespace {

// In seconds.
constexpr double kLineLatency = 100e-9;  // from one core's store to another's load
constexpr double kTurn = 2000e-9;        // of a rank that shares its CPU and yields
constexpr double kMove = 70e-9;          // in the executor, which the fast path saves
constexpr double kMessage = 15e-9;       // at each end
constexpr double kCell = 5e-9;           // for each of a packet's cells, at each end
constexpr double kSlotClaim = 26e-9;     // to write its first line
constexpr double kSlotFetch = 32e-9;     // a slot's first line can be asked for only once its cell has arrived

// In bytes a second.
constexpr double kWriteRate = 33e9;    // into a slot
constexpr double kReclaimRate = 20e9;  // into one that is still in its last reader's cache
constexpr double kReadRate = 25e9;     // out of a slot that another core wrote
constexpr double kFoldRate = 60e9;     // of sources
constexpr double kMemoryRate = 15e9;   // past the caches
constexpr double kCoreCacheBytes = 512 << 10;

// A rank that only sends runs on into its next call, and so hides a pipeline's depth, unless the program waits for the
// result. Programs do both.
constexpr double kShareOfCallsAlone = 0.5;

// Each link costs memory, so beyond this a link to every peer is a last resort.
constexpr int kMostRanksWithAllLinks = 16;
// The prices are not finer than this, so the earlier algorithm, or the longer chunk, wins a close race.
constexpr double kClearGain = 1.05;

double cells_in(double message_bytes) { return std::max(1.0, std::ceil(message_bytes / kCellBytes)); }

double rounds_of(const Cost& cost, double chunk_bytes) {
  return std::max(1.0, cost.block_bytes * cost.widest_span / chunk_bytes);
}

double mean_message_bytes(const Cost& cost, double chunk_bytes) {
  return cost.bytes_sent / std::max(1, cost.messages_sent) / rounds_of(cost, chunk_bytes);
}

// The CPU time of the rank that sends most, and of the one that receives most.
struct Effort {
  double sending;
  double receiving;
};

Effort effort_of(const HostModel& model, Collective collective, const Choice& choice, const Cost& cost) {
  using enum Collective;
  const double rounds = rounds_of(cost, choice.chunk_bytes), message = mean_message_bytes(cost, choice.chunk_bytes);
  const bool is_packet = choice.protocol == Protocol::kPacket;
  const double cells = is_packet ? cells_in(message) * kCell : 0;
  const double opening = is_packet ? cells : kSlotFetch;

  const bool sends_all_alike = collective == kAllReduce || collective == kAllGather || collective == kBroadcast;
  const bool uses_outbox = choice.algorithm == Algorithm::kOneShot && model.ranks > 2 && sends_all_alike &&
                           !is_packet && cost.block_bytes >= kSmallestSharedBlock;
  // In an exchange, a rank writes the slot that it has just read. Otherwise its slots come back in turn.
  const bool is_one_way = has_root(collective) || (choice.algorithm == Algorithm::kRing && model.ranks > 2);
  const double cycle_bytes = kLinkDepth * cost.channels * model.ranks_per_cpu * message;
  const bool reclaims = is_one_way && !uses_outbox && cycle_bytes < kCoreCacheBytes;
  double writing = (uses_outbox ? cost.block_bytes : cost.bytes_sent) / (reclaims ? kReclaimRate : kWriteRate);
  // The others send a block in the Move that makes it. This one stores it, and comes back for it.
  if (choice.algorithm == Algorithm::kHalvingDoubling) {
    const bool is_cached = cost.block_bytes * cost.blocks * model.ranks <= static_cast<double>(model.cache_bytes);
    writing += cost.bytes_sent / (is_cached ? kWriteRate : kMemoryRate);
  }
  const int open_slots = folds_at_once(choice.algorithm) ? std::min(cost.messages_received, model.ranks - 1) : 2;
  const double read_rate = open_slots * message <= kCoreCacheBytes ? kReadRate : kMemoryRate;
  return {rounds * cost.messages_sent *
                  (kMessage + (is_packet     ? cells
                               : uses_outbox ? 0
                                             : kSlotClaim)) +
              writing,
          rounds * cost.messages_received * (kMessage + opening) + cost.bytes_received / read_rate +
              cost.bytes_folded / kFoldRate};
}

}  // namespace

double HostModel::seconds(Collective collective, double bytes, const Choice& choice) const {
  const Cost cost = cost_of(choice.algorithm, collective, ranks, bytes);
  if (cost.messages_sent == 0) return 0;
  const Effort effort = effort_of(*this, collective, choice, cost);
  const double rounds = rounds_of(cost, choice.chunk_bytes);
  const bool is_one_shot = choice.algorithm == Algorithm::kOneShot;
  const bool is_express = is_one_shot && rounds == 1 && bytes < kSmallestSharedBlock;
  const double moves = is_express ? 0 : rounds * cost.beats * cost.channels * kMove;

  // In a pipeline of one step, those who send do not receive.
  const double busiest = cost.is_pipeline && cost.waits == 1 ? std::max(effort.sending, effort.receiving)
                                                             : effort.sending + effort.receiving;
  const bool crowded = ranks_per_cpu > 1;
  const double wait = crowded ? ranks_per_cpu * kTurn : kLineLatency;
  // Each round goes at the pace of the busiest rank.
  if (!cost.is_pipeline) return ranks_per_cpu * (busiest + moves) + rounds * cost.waits * wait;

  // In a pipeline, ranks that wait give up their CPU to those that work.
  const double of_all =
      cost.messages_of_all_ranks * (effort.sending / cost.messages_sent + effort.receiving / cost.messages_received);
  const double work = std::max(busiest, of_all * ranks_per_cpu / ranks) + ranks_per_cpu * moves;
  const double hop = (busiest + moves) / rounds / cost.channels;
  const double filling = cost.waits * wait + (cost.waits - 1) * hop;
  // A crowded sender fills the link, and then both ends wait for their turns.
  const double link_share = choice.protocol == Protocol::kPacket
                                ? cells_in(mean_message_bytes(cost, choice.chunk_bytes)) / kCellCount
                                : 1.0 / kLinkDepth;
  // In a double tree every rank waits for another, so none runs ahead.
  const bool calls_overlap = choice.algorithm != Algorithm::kTree || (has_root(collective) && ranks == 2);
  return work + (crowded ? rounds * link_share * 2 * wait : 0) + filling * (calls_overlap ? kShareOfCallsAlone : 1);
}

size_t HostModel::packet_up_to(Collective collective) const {
  const auto price = [&](size_t bytes, Protocol protocol) {
    return seconds(collective, static_cast<double>(bytes), {Algorithm::kOneShot, protocol, kMaxPacketBytes});
  };
  size_t bytes = kCellBytes;
  while (bytes < kMaxPacketBytes &&
         price(bytes + kCellBytes, Protocol::kPacket) <= price(bytes + kCellBytes, Protocol::kStaged)) {
    bytes += kCellBytes;
  }
  return bytes;
}

Choice HostModel::cheapest(Collective collective, double bytes, size_t packet_limit, const Demands& demands) const {
  const bool avoids_all_links =
      ranks > kMostRanksWithAllLinks && !demands.folds_at_once && implements(Algorithm::kRing, collective);
  Choice best;
  double least = INFINITY;
  for (int index = 0; index < kAlgorithmCount; ++index) {
    const auto algorithm = static_cast<Algorithm>(index);
    const bool is_allowed = folds_at_once(algorithm) ? !avoids_all_links : !demands.folds_at_once;
    if (demands.algorithm ? algorithm != demands.algorithm : !is_allowed || !implements(algorithm, collective))
      continue;
    const Cost cost = cost_of(algorithm, collective, ranks, bytes);
    // A shorter chunk only fills a deep pipeline sooner.
    const bool is_deep = cost.is_pipeline && cost.waits > 1 && cost.block_bytes > kSmallestSharedBlock;
    const size_t shortest_chunk = is_deep ? std::min(slot_bytes, kSmallestSharedBlock) : slot_bytes;
    for (size_t chunk = slot_bytes; chunk >= shortest_chunk; chunk /= 2) {
      const bool fits = mean_message_bytes(cost, static_cast<double>(chunk)) <= static_cast<double>(packet_limit);
      const Choice choice{algorithm, fits ? Protocol::kPacket : Protocol::kStaged, static_cast<uint32_t>(chunk)};
      if (const double price = seconds(collective, bytes, choice); price * kClearGain < least) {
        least = price;
        best = choice;
      }
    }
  }
  return best;
}

}  // namespace sennit
