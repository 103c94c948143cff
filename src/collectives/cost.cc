#include "collectives/cost.h"

#include <algorithm>
#include <bit>

namespace sennit {
namespace {

// Amounts of data are in blocks.
struct Counts {
  int blocks;
  int waits;
  int beats;
  int sent;
  int received;
  int folded;
  double sent_by_all;
  bool is_pipeline = false;
};

int floor_log2(int n) { return static_cast<int>(std::bit_width(static_cast<unsigned>(n))) - 1; }
int ceil_log2(int n) { return floor_log2(2 * n - 1); }

// Every rank sends and receives alike.
Counts symmetric(int n, int blocks, int waits, int beats, int sent, int folded) {
  return {blocks, waits, beats, sent, sent, folded, static_cast<double>(n) * sent};
}

Counts pipeline(int blocks, int depth, int beats, int sent, int received, int folded, int sent_by_all) {
  return {blocks, depth, beats, sent, received, folded, static_cast<double>(sent_by_all), true};
}

Counts one_shot_counts(Collective collective, int n) {
  using enum Collective;
  switch (collective) {
    case kAllReduce:
      return symmetric(n, 1, 1, 2, n - 1, n);
    case kReduceScatter:
      return symmetric(n, n, 1, 2, n - 1, n);
    case kAllGather:
    case kBarrier:
      return symmetric(n, n, 1, 2, n - 1, 0);
    case kAllToAll:
      return symmetric(n, n, 1, 3, n - 1, 0);
    case kBroadcast:
      return pipeline(1, 1, 1, n - 1, 1, 0, n - 1);
    case kReduce:
      return pipeline(1, 1, 1, 1, n - 1, n, n - 1);
    case kGather:
      return pipeline(n, 1, 2, 1, n - 1, 0, n - 1);
    case kScatter:
      return pipeline(n, 1, 2, n - 1, 1, 0, n - 1);
    default:
      return pipeline(1, 1, 1, 1, 1, 0, 1);
  }
}

Counts two_shot_counts(Collective collective, int n) {
  if (collective == Collective::kAllReduce) return symmetric(n, n, 2, 3, 2 * (n - 1), n);
  return {n, 2, 3, n, 2 * (n - 1), n, (n + 1.0) * (n - 1)};
}

Counts ring_counts(Collective collective, int n) {
  const int folded = reduces(collective) ? 2 : 0;
  if (has_root(collective)) return pipeline(1, n - 1, 1, 1, 1, folded, n - 1);
  const int hops = (collective == Collective::kAllReduce ? 2 : 1) * (n - 1);
  return symmetric(n, n, hops, hops + 1, hops, folded * (n - 1));
}

// A rank is a leaf in one tree, and has a parent and two children at most in the other.
Counts tree_counts(Collective collective, int n) {
  if (has_root(collective))
    return pipeline(2, 1 + floor_log2(n - 1), 1, 2, 2, reduces(collective) ? 4 : 0, 2 * (n - 1));
  const int links = std::min(n, 4);
  return pipeline(2, 2 * floor_log2(n), 1, links, links, std::min(n, 3), 4 * (n - 1));
}

// A step is a send and a receive. One more Move copies a rank's own block, or the one that an odd first run leaves.
Counts halving_doubling_counts(Collective collective, int n) {
  const int passes = collective == Collective::kAllReduce ? 2 : 1, steps = passes * ceil_log2(n);
  const int copies = reduces(collective) ? n % 2 : 1;
  return symmetric(n, n, steps, 2 * steps + copies, passes * (n - 1), reduces(collective) ? 2 * (n - 1) : 0);
}

Counts counts_of(Algorithm algorithm, Collective collective, int n) {
  if (n == 1) return symmetric(1, 1, 0, 1, 0, reduces(collective) ? 1 : 0);
  switch (algorithm) {
    case Algorithm::kTwoShot:
      return two_shot_counts(collective, n);
    case Algorithm::kRing:
      return ring_counts(collective, n);
    case Algorithm::kTree:
      return tree_counts(collective, n);
    case Algorithm::kHalvingDoubling:
      return halving_doubling_counts(collective, n);
    default:
      return one_shot_counts(collective, n);
  }
}

}  // namespace

Cost cost_of(Algorithm algorithm, Collective collective, int ranks, double bytes) {
  const Counts counts = counts_of(algorithm, collective, ranks);
  const bool cuts_one_array =
      collective == Collective::kAllReduce || collective == Collective::kBroadcast || collective == Collective::kReduce;
  const bool has_spans = algorithm == Algorithm::kHalvingDoubling && ranks > 1;
  const double block = cuts_one_array ? bytes / counts.blocks : bytes;
  return {.blocks = counts.blocks,
          .block_bytes = block,
          .widest_span = has_spans ? ranks / 2 : 1,
          .channels = algorithm == Algorithm::kTree && ranks > 1 ? 2 : 1,
          .waits = counts.waits,
          .is_pipeline = counts.is_pipeline,
          .beats = counts.beats,
          .messages_sent = has_spans ? counts.waits : counts.sent,
          .messages_received = has_spans ? counts.waits : counts.received,
          .messages_of_all_ranks = has_spans ? static_cast<double>(ranks) * counts.waits : counts.sent_by_all,
          .bytes_sent = counts.sent * block,
          .bytes_received = counts.received * block,
          .bytes_folded = counts.folded * block};
}

}  // namespace sennit
