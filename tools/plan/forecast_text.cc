#include "plan/forecast.h"
#include "report/words.h"
#include "units.h"

namespace sennit::command::plan {
namespace {

constexpr size_t kTextWidth = 110;

std::string duration(double us) {
  if (us < 999.5) return three_digits(us) + " us";
  return us < 999'500 ? three_digits(us / 1e3) + " ms" : three_digits(us / 1e6) + " s";
}

std::string heading(const Place& place, const Job& job, const Forecast& forecast) {
  std::string call = forecast.collective->name;
  if (forecast.collective->moves_data()) {
    call += fmt::format(" of {} of {}", format_bytes(forecast.bytes), name_of(forecast.type));
  }
  return fmt::format("{} among {}: {} with {}{}{}", call, counted(job.ranks(), "rank"),
                     counted(place.machines, "machine"), counted(place.gpus.size(), "GPU"),
                     place.machines > 1 ? " each" : "", place.machine.empty() ? "" : " (" + place.machine + ")");
}

std::vector<std::string> summary(const Forecast& forecast) {
  constexpr const char* kLimits[] = {"latency: the launch, and the hops from rank to rank", "the bottleneck link",
                                     "the channels: each one's threads, and its waits in every round"};
  const Way& way = forecast.choice;
  const Share& share = forecast.share;
  std::string time = duration(way.time_us), bottleneck = "none: no link carries data";
  if (way.busbw_gbps > 0) time += fmt::format(", a bus bandwidth of {} GB/s", three_digits(way.busbw_gbps));
  if (way.bottleneck) {
    bottleneck = fmt::format("{}; it allows this pattern {} GB/s a rank", way.bottleneck->bottleneck,
                             three_digits(way.bottleneck->gbps));
  }
  return aligned({{"Choice", fmt::format("{}, {}{}, in chunks of up to {} on {}", way.algorithm, way.protocol,
                                         way.lends_windows ? " (direct in windows)" : "", format_bytes(way.chunk_bytes),
                                         counted(way.channels, "channel"))},
                  {"Predicted time", time},
                  {"Bottleneck link", bottleneck},
                  {"Limited by", kLimits[static_cast<int>(way.limit)]},
                  {"Rank 0", fmt::format("talks to {}, in {} a chunk", counted(share.peers, "peer"),
                                         counted(share.moves, "step"))}});
}

std::vector<std::string> alternatives_table(const Forecast& forecast) {
  std::vector<std::vector<std::string>> rows{
      {"Alternatives", "Protocol", "Chunk", "Channels", "Predicted", "Bus GB/s", "Limited by", ""}};
  for (const Way& way : forecast.alternatives) {
    rows.push_back({way.algorithm, way.protocol, format_bytes(way.chunk_bytes), std::to_string(way.channels),
                    duration(way.time_us), three_digits(way.busbw_gbps), gpu::kLimitNames[static_cast<int>(way.limit)],
                    way.ruled_out});
  }
  return aligned(rows);
}

}  // namespace

std::string forecast_text(const Place& place, const Job& job, const Forecast& forecast) {
  std::string text;
  const auto add = [&](const std::vector<std::string>& lines) {
    for (const std::string& line : lines) text += line + '\n';
  };
  add({heading(place, job, forecast), "These are a cost model's predictions. Nothing was run or measured."});
  for (const std::string& obstacle : job.obstacles) add({"Sennit cannot run this job yet: " + obstacle + "."});
  for (const std::string& warning : job.warnings) add(wrapped("Warning: " + warning, kTextWidth));
  add({""});
  add(summary(forecast));
  if (!forecast.alternatives.empty()) {
    add({""});
    add(alternatives_table(forecast));
  }
  if (!job.notes.empty()) add({""});
  for (const std::string& note : job.notes) add(wrapped("Note: " + note, kTextWidth));
  return text;
}

}  // namespace sennit::command::plan
