#include <nlohmann/json.hpp>

#include "report/report.h"

namespace sennit::command {
namespace {

using Json = nlohmann::ordered_json;

// Rises only if a field is removed or changes its meaning.
constexpr int kFormatVersion = 1;

template <typename T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json measurement_json(const Measurement& figures) {
  return {{"time_us", figures.time_us},      {"algbw_gbps", figures.algbw_gbps}, {"busbw_gbps", figures.busbw_gbps},
          {"wrong", or_null(figures.wrong)}, {"iterations", figures.iterations}, {"algorithm", figures.algorithm},
          {"protocol", figures.protocol},    {"transport", figures.transport}};
}

Json gpu_json(const RankProcess& process) {
  if (process.gpu < 0) return {};
  return {{"index", process.gpu}, {"name", process.gpu_name}, {"bus_id", process.gpu_bus_id}};
}

Json row_json(const Row& row) {
  Json json = {{"bytes", row.what.bytes},
               {"count", row.what.count},
               {"type", row.what.type ? Json(name_of(*row.what.type)) : Json()},
               {"op", row.what.op ? Json(name_of(*row.what.op)) : Json()},
               {"root", or_null(row.what.root)}};
  json.update(measurement_json(row.out_of_place));
  json["in_place"] = row.in_place ? measurement_json(*row.in_place) : Json();
  return json;
}

}  // namespace

std::string json_report(const Results& results) {
  Json processes = Json::array();
  for (const RankProcess& process : results.processes) {
    processes.push_back({{"rank", processes.size()},
                         {"host", process.host},
                         {"pid", process.pid},
                         {"cpu", process.cpu < 0 ? Json() : Json(process.cpu)},
                         {"gpu", gpu_json(process)}});
  }
  Json rows = Json::array();
  for (const Row& row : results.rows) rows.push_back(row_json(row));

  const Json report = {{"format_version", kFormatVersion},
                       {"sennit_version", library_version()},
                       {"collective", results.options.collective->name},
                       {"ranks", results.processes.size()},
                       {"device", results.device()},
                       {"simulated", results.simulated()},
                       {"gpu_name", results.on_gpus() ? Json(results.processes[0].gpu_name) : Json()},
                       {"ranks_per_process", results.options.ranks_per_process.value_or(1)},
                       {"graph_launches", results.options.graph_launches},
                       {"registered", results.options.registered},
                       {"fresh", results.options.fresh},
                       {"processes", processes},
                       {"wrong", or_null(results.wrong())},
                       {"avg_busbw_gbps", results.average_busbw_gbps()},
                       {"results", rows}};
  return report.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace sennit::command
