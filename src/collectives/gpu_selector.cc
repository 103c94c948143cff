#include "collectives/gpu_selector.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

namespace sennit::gpu {
namespace {

// Not every rank knows an uneven form's size.
constexpr uint64_t kAsIfLarge = 16 << 20;

// A block's own rate is only estimated, so a call that could use more channels keeps this many.
constexpr uint32_t kFewestBusyChannels = 4;

// Predictions this near count as equal, and the simpler choice stays. So equal ones, which are common, are never told
// apart by a rounding mode that differs between ranks.
constexpr double kMargin = 1.0137;

bool beats(const Prediction& challenger, const Prediction& holder) {
  return challenger.time.us * kMargin < holder.time.us;
}

// Up to the next of four sizes in each octave.
uint64_t size_class(uint64_t bytes) {
  const uint64_t step = std::max<uint64_t>(1, std::bit_floor(bytes) / 4);
  return divide_up(bytes, step) * step;
}

}  // namespace

Selector::Selector(const Agreed& agreed, topo::Capacity capacity, Tuning tuning, bool round_once, bool reproducible)
    : agreed_(agreed),
      capacity_(std::move(capacity)),
      tuning_(std::move(tuning)),
      round_once_(round_once),
      keeps_order_(reproducible && has_several_orders(agreed.ranks)) {}

Choice Selector::choose(const CallShape& shape) {
  CallShape typical = shape;
  typical.root = 0;
  typical.bytes = shape.uneven ? kAsIfLarge : size_class(shape.bytes);
  const Choice* row = tuning_.find(shape);
  auto& answers = answers_[signature_of(0, typical) % answers_.size()];
  for (const Answer& answer : answers) {
    if (answer.kind == typical.kind() && answer.bytes == typical.bytes && answer.row == row) return answer.choice;
  }
  std::shift_right(answers.begin(), answers.end(), 1);
  answers[0] = {typical.kind(), typical.bytes, row, decide(typical, row)};
  return answers[0].choice;
}

std::array<Protocol, 2> Selector::protocols_for(Algorithm algorithm) const {
  return {Protocol::kPacket,
          bulk_protocol(agreed_.all_local ? topo::Medium::kSameGpu : slowest_medium(algorithm, capacity_))};
}

bool Selector::allows(const CallShape& shape, Algorithm algorithm) const {
  const bool needs_one_fold = must_keep_order(shape) || (round_once_ && is_narrow_float(shape.type));
  return implements(algorithm, shape.collective) && (folds_at_once(algorithm) || !needs_one_fold);
}

std::optional<Prediction> Selector::refine(const CallShape& shape, const Choice& wish) const {
  const auto with = [&](uint32_t chunk_bytes, uint32_t channels) {
    return predict(shape, {wish.algorithm, wish.protocol, chunk_bytes, channels}, agreed_, capacity_);
  };
  // Only a pipeline gains from more rounds.
  const auto with_best_chunk = [&](uint32_t channels) {
    std::optional<Prediction> best = with(wish.chunk_bytes, channels);
    if (!best || wish.chunk_bytes != 0 || best->load.fill == 0) return best;
    for (uint32_t chunk = best->choice.chunk_bytes / 2; chunk >= shortest_chunk(wish.protocol); chunk /= 2) {
      if (const auto shorter = with(chunk, channels); shorter && beats(*shorter, *best)) best = shorter;
    }
    return best;
  };
  std::optional<Prediction> best = with_best_chunk(wish.channels);
  if (!best || wish.channels != 0) return best;
  // Blocks that gain nothing are left to the program's own kernels.
  const Prediction widest = *best;
  for (uint32_t channels = widest.choice.channels / 2; channels >= kFewestBusyChannels; channels /= 2) {
    const std::optional<Prediction> narrower = with_best_chunk(channels);
    if (!narrower || beats(widest, *narrower)) break;
    if (wish.protocol == Protocol::kPacket && narrower->load.rounds > widest.load.rounds) break;
    best = narrower;
  }
  return best;
}

Choice Selector::decide(const CallShape& shape, const Choice* row) const {
  Algorithm algorithm = agreed_.algorithm.value_or(Algorithm::kOneShot);
  const bool is_forced = forced_for(shape.collective, must_keep_order(shape), agreed_.algorithm).has_value();
  // A row's other fields were measured with its algorithm, and its sizes with its protocol.
  if (row != nullptr && (is_forced ? row->algorithm != algorithm : !allows(shape, row->algorithm))) row = nullptr;
  Choice wish = row != nullptr ? *row : Choice{};
  std::optional<Protocol> protocol;
  if (row != nullptr) {
    algorithm = row->algorithm;
    // Plain buffers on two GPUs are staged in any case, so such a row says nothing against lending a window.
    const bool is_plain = row->protocol == Protocol::kStaged && !agreed_.all_local;
    protocol = is_plain ? protocols_for(row->algorithm)[1] : row->protocol;
  }

  std::optional<Prediction> best;
  for (int index = 0; index < kAlgorithmCount; ++index) {
    wish.algorithm = static_cast<Algorithm>(index);
    if (is_forced || row != nullptr ? wish.algorithm != algorithm : !allows(shape, wish.algorithm)) continue;
    for (const Protocol usual : protocols_for(wish.algorithm)) {
      wish.protocol = protocol.value_or(usual);
      const std::optional<Prediction> candidate = refine(shape, wish);
      if (!candidate) continue;
      // Packets are for calls of one round.
      if (!protocol && usual == Protocol::kPacket && (shape.uneven || candidate->load.rounds > 1)) continue;
      if (!best || beats(*candidate, *best)) best = candidate;
    }
  }
  if (!best) return {Algorithm::kOneShot, agreed_.protocol.value_or(Protocol::kStaged)};
  if (!agreed_.protocol) return best->choice;
  // A forced protocol comes in only here, since it must not change the algorithm, and with it the bits of a sum.
  const bool fits_row = row != nullptr && row->protocol == agreed_.protocol;
  return refine(shape, fits_row ? *row : Choice{best->choice.algorithm, *agreed_.protocol}).value().choice;
}

std::optional<double> Selector::price_of_rounding_once(const CallShape& shape) const {
  constexpr double kWorthTelling = 2;
  if (agreed_.algorithm || must_keep_order(shape)) return std::nullopt;
  double allowed_us = std::numeric_limits<double>::max(), quickest_us = allowed_us;
  for (int index = 0; index < kAlgorithmCount; ++index) {
    const auto algorithm = static_cast<Algorithm>(index);
    if (!implements(algorithm, shape.collective)) continue;
    const std::optional<Prediction> way = refine(shape, {algorithm, protocols_for(algorithm)[1]});
    if (!way) continue;
    quickest_us = std::min(quickest_us, way->time.us);
    if (allows(shape, algorithm)) allowed_us = std::min(allowed_us, way->time.us);
  }
  return allowed_us >= kWorthTelling * quickest_us ? std::optional(allowed_us / quickest_us) : std::nullopt;
}

}  // namespace sennit::gpu
