#include "plan/forecast.h"
#include "report/json_text.h"
#include "report/report.h"

namespace sennit::command::plan {
namespace {

// Rises only if a field is removed or changes its meaning.
constexpr int kPlanFormatVersion = 1;

JsonText way_json(const Way& way) {
  JsonText bottleneck;
  if (way.bottleneck)
    bottleneck = JsonText::object({{"link", way.bottleneck->bottleneck}, {"gbps", way.bottleneck->gbps}});
  return JsonText::object({{"algorithm", way.algorithm},
                           {"protocol", way.protocol},
                           {"lends_windows", way.lends_windows},
                           {"chunk_bytes", way.chunk_bytes},
                           {"channels", way.channels},
                           {"time_us", way.time_us},
                           {"algbw_gbps", way.algbw_gbps},
                           {"busbw_gbps", way.busbw_gbps},
                           {"limited_by", gpu::kLimitNames[static_cast<int>(way.limit)]},
                           {"bottleneck", bottleneck},
                           {"ruled_out", way.ruled_out.empty() ? JsonText() : JsonText(way.ruled_out)}});
}

}  // namespace

std::string forecast_json(const Place& place, const Job& job, const Forecast& forecast) {
  std::vector<JsonText> alternatives;
  alternatives.reserve(forecast.alternatives.size());
  for (const Way& way : forecast.alternatives) alternatives.push_back(way_json(way));
  const Share& share = forecast.share;
  const JsonText report = JsonText::object(
      {{"format_version", kPlanFormatVersion},
       {"sennit_version", library_version()},
       {"predicted", true},
       {"collective", forecast.collective->name},
       {"bytes", forecast.bytes},
       {"type", forecast.collective->moves_data() ? JsonText(name_of(forecast.type)) : JsonText()},
       {"machine", place.machine},
       {"nodes", place.machines},
       {"gpus", JsonText::list_of(place.gpus)},
       {"ranks", job.ranks()},
       {"runnable", job.obstacles.empty()},
       {"obstacles", JsonText::list_of(job.obstacles)},
       {"choice", way_json(forecast.choice)},
       {"alternatives", JsonText::list(alternatives)},
       {"rank_0", JsonText::object({{"lanes", share.lanes}, {"moves", share.moves}, {"peers", share.peers}})},
       {"warnings", JsonText::list_of(job.warnings)},
       {"notes", JsonText::list_of(job.notes)}});
  return report.text() + '\n';
}

}  // namespace sennit::command::plan
