#include "plan/forecast.h"

#include <algorithm>

#include "base/settings.h"
#include "failure.h"
#include "units.h"

namespace sennit::command::plan {
namespace {

// The library has no send_recv, which is a send and a receive on each rank.
sennit::Collective library_collective(const Collective& collective) {
  const auto* name = std::find(kCollectiveNames, std::end(kCollectiveNames), std::string_view(collective.name));
  if (name == std::end(kCollectiveNames)) return sennit::Collective::kSend;
  return static_cast<sennit::Collective>(name - kCollectiveNames);
}

Way way_of(const gpu::Prediction& prediction, const Forecast& forecast, int ranks) {
  const Choice& choice = prediction.choice;
  const double algbw = static_cast<double>(forecast.bytes) / prediction.time.us / 1e3;
  return {.algorithm = name_of(choice.algorithm),
          .protocol = choice.protocol == Protocol::kPacket ? "packet" : "staged",
          .lends_windows = choice.protocol == Protocol::kDirect,
          .chunk_bytes = choice.chunk_bytes,
          .channels = choice.channels,
          .time_us = prediction.time.us,
          .algbw_gbps = algbw,
          .busbw_gbps = algbw * forecast.collective->bus_factor(ranks),
          .limit = prediction.time.limit,
          .bottleneck = prediction.bottleneck != nullptr ? std::optional(*prediction.bottleneck) : std::nullopt,
          .ruled_out = ""};
}

std::string objection_to(const gpu::Prediction& other, const CallShape& shape, const gpu::Selector& selector) {
  const gpu::Agreed& agreed = selector.agreed();
  const bool is_packet = other.choice.protocol == Protocol::kPacket;
  if (agreed.algorithm && implements(*agreed.algorithm, shape.collective)) {
    if (other.choice.algorithm != agreed.algorithm) return fmt::format("{} forces another", kAlgorithmSetting.name);
  } else if (!selector.allows(shape, other.choice.algorithm)) {
    return fmt::format("rounds at each hop: needs {}=0", kRoundOnceSetting.name);
  }
  if (agreed.protocol && is_packet != (agreed.protocol == Protocol::kPacket)) {
    return fmt::format("{} forces another", kProtocolSetting.name);
  }
  return !agreed.protocol && is_packet && other.load.rounds > 1 ? "too long for packets" : "";
}

size_t count_in(size_t bytes, size_t unit, Job& job) {
  const size_t count = std::max<size_t>(1, bytes / unit);
  if (bytes < unit)
    job.notes.push_back(fmt::format("The size is raised to {}, the least for this call.", format_bytes(unit)));
  return count;
}

}  // namespace

Forecast Forecast::of(Job& job, const Collective& collective, Type type, size_t bytes) {
  const size_t blocks = collective.blocks(job.ranks());
  CallShape shape{.collective = library_collective(collective), .type = collective.reduces() ? type : Type::kUint8};
  if (collective.moves_data()) shape.bytes = count_in(bytes, size_of(type) * blocks, job) * size_of(type);
  Forecast forecast{&collective, type, shape.bytes * blocks, {}, {}, {}};

  const topo::Capacity& capacity = job.graphs.capacity();
  gpu::Agreed agreed = job.selector.agreed();
  const bool is_transfer = is_point_to_point(shape.collective);
  if (is_transfer) agreed.channels = agreed.layout.channels - agreed.layout.collective_channels;
  const Choice choice =
      is_transfer ? gpu::choose_for_transfer(shape, agreed, gpu::slowest_medium(Algorithm::kOneShot, capacity))
                  : job.selector.choose(shape);
  forecast.choice = way_of(gpu::predict(shape, choice, agreed, capacity).value(), forecast, job.ranks());
  if (agreed.algorithm && implements(*agreed.algorithm, shape.collective) && choice.algorithm != agreed.algorithm) {
    job.notes.push_back(fmt::format("{} cannot run among so many ranks.", name_of(*agreed.algorithm)));
  }
  if (const std::optional<double> price = job.selector.price_of_rounding_once(shape)) {
    job.notes.push_back(fmt::format("Rounding once makes this call about {:.1f} times as slow as with {}=0.", *price,
                                    kRoundOnceSetting.name));
  }
  forecast.share = share_of_rank_zero(job.graphs, shape.collective, choice.algorithm);

  for (int index = 0; index < kAlgorithmCount && job.ranks() > 1; ++index) {
    const auto algorithm = static_cast<Algorithm>(index);
    if (!implements(algorithm, shape.collective)) continue;
    for (const Protocol protocol : job.selector.protocols_for(algorithm)) {
      const bool is_like_choice = (protocol == Protocol::kPacket) == (choice.protocol == Protocol::kPacket);
      const std::optional<gpu::Prediction> other = is_transfer
                                                       ? gpu::predict(shape, {algorithm, protocol}, agreed, capacity)
                                                       : job.selector.refine(shape, {algorithm, protocol});
      if (!other || (algorithm == choice.algorithm && is_like_choice)) continue;
      forecast.alternatives.push_back(way_of(*other, forecast, job.ranks()));
      forecast.alternatives.back().ruled_out = objection_to(*other, shape, job.selector);
    }
  }
  std::stable_sort(forecast.alternatives.begin(), forecast.alternatives.end(),
                   [](const Way& a, const Way& b) { return a.time_us < b.time_us; });
  return forecast;
}

}  // namespace sennit::command::plan
