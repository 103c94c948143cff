#include <fmt/core.h>

#include <cmath>

#include "report/chart.h"
#include "report/report.h"
#include "report/svg.h"

namespace sennit::command {
namespace {

constexpr double kWidth = 2 * Chart::kWidth + 10;
constexpr double kMargin = 64;
constexpr double kChartsTop = 72;
constexpr size_t kLegendColumns = 4;
constexpr double kLegendRowHeight = 20;
// With more, the in-place curves would only hide the others.
constexpr size_t kMostSeriesWithInPlace = 3;

// The rows of one type, operation and root.
struct Series {
  std::string name;
  std::vector<const Row*> rows;
};

std::vector<Series> split_into_series(const Results& results) {
  std::vector<Series> all;
  for (const Row& row : results.rows) {
    if (row.what.bytes == 0 || !row.what.type) continue;  // a logarithmic axis has no place for it
    std::string name = name_of(*row.what.type);
    if (row.what.op) name += fmt::format(" {}", name_of(*row.what.op));
    if (row.what.root) name += fmt::format(", root {}", *row.what.root);
    if (all.empty() || all.back().name != name) all.push_back({name, {}});
    all.back().rows.push_back(&row);
  }
  return all;
}

// The first few are easy to tell apart; after them, hues go round by the golden angle.
std::string color(size_t index) {
  static constexpr const char* kFirst[] = {"#1d63c9", "#e07b00", "#1a936f", "#c8323c", "#7b4fc4", "#4b5563"};
  if (index < std::size(kFirst)) return kFirst[index];
  const auto channel = [&](double phase) {
    return std::lround(125 + 95 * std::cos(2.4 * static_cast<double>(index) + phase));
  };
  return fmt::format("#{:02x}{:02x}{:02x}", channel(0), channel(2.1), channel(4.2));
}

std::vector<Band> method_bands(const Series& series) {
  std::vector<Band> bands;
  double previous = 0;
  for (const Row* row : series.rows) {
    const std::pair label(row->out_of_place.algorithm, row->out_of_place.protocol);
    const auto bytes = static_cast<double>(row->what.bytes);
    if (bands.empty() || bands.back().label != label) bands.push_back({bytes, previous, label});
    previous = bytes;
  }
  return bands;
}

std::string legend_entry(size_t index, const Stroke& stroke, const std::string& label) {
  const size_t line = index / kLegendColumns;
  const double x = kMargin + static_cast<double>(index % kLegendColumns) * (kWidth - kMargin) / kLegendColumns;
  const double y = kChartsTop + Chart::kHeight + kLegendRowHeight * static_cast<double>(line + 1);
  return svg_line(x, y - 4, x + 26, y - 4, svg_attributes(stroke)) + svg_text(x + 33, y, label);
}

std::string heading(const Results& results) {
  const std::optional<size_t> wrong = results.wrong();
  const bool failed = wrong.value_or(0) > 0;
  const std::string verdict = failed ? "WRONG RESULTS" : wrong ? "results checked" : "results not checked";
  const std::string details =
      fmt::format("Sennit {}; {}; {}", library_version(), setting_of(results), method_of(results.options));
  const std::string gpu = results.on_gpus() ? svg_escaped(results.processes[0].gpu_name) : "";
  return svg_text(kMargin, 34, title_of(results), R"(font-size="20" font-weight="bold")") +
         svg_text(2 * Chart::kWidth - 20, 34, gpu, R"(text-anchor="end" fill="#667085")") +
         svg_text(kMargin, 55, details, R"(fill="#667085")") +
         svg_text(
             2 * Chart::kWidth - 20, 55, verdict,
             failed ? R"(text-anchor="end" fill="#c8323c" font-weight="bold")" : R"(text-anchor="end" fill="#667085")");
}

}  // namespace

std::string svg_plot(const Results& results) {
  // One rank uses no bus.
  const bool alone = results.processes.size() == 1;
  Chart latency{"Latency", true, {}, {}};
  Chart bandwidth{alone ? "Algorithm bandwidth (GB/s)" : "Bus bandwidth (GB/s)", false, {}, {}};
  const std::vector<Series> all = split_into_series(results);
  if (all.size() == 1) latency.bands = bandwidth.bands = method_bands(all[0]);

  std::string legend;
  const auto add = [&](const Series& series, const Stroke& stroke, bool in_place) {
    legend += legend_entry(latency.curves.size(), stroke, series.name + (in_place ? ", in place" : ""));
    latency.curves.push_back({stroke, {}});
    bandwidth.curves.push_back({stroke, {}});
    for (const Row* row : series.rows) {
      const Measurement& figures = in_place && row->in_place ? *row->in_place : row->out_of_place;
      const auto bytes = static_cast<double>(row->what.bytes);
      latency.curves.back().points.push_back({bytes, figures.time_us});
      bandwidth.curves.back().points.push_back({bytes, alone ? figures.algbw_gbps : figures.busbw_gbps});
    }
  };
  for (size_t i = 0; i < all.size(); ++i) {
    add(all[i], {color(i), false}, false);
    if (results.options.collective->has_in_place && all.size() <= kMostSeriesWithInPlace) {
      add(all[i], {color(all.size() == 1 ? 1 : i), true}, true);
    }
  }

  const size_t legend_rows = (latency.curves.size() + kLegendColumns - 1) / kLegendColumns;
  const double height = kChartsTop + Chart::kHeight + kLegendRowHeight * static_cast<double>(legend_rows + 1);
  return svg_document(
      kWidth, height, title_of(results),
      heading(results) + latency.draw(0, kChartsTop) + bandwidth.draw(Chart::kWidth, kChartsTop) + legend);
}

}  // namespace sennit::command
