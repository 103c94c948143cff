#include <fmt/core.h>

#include "report/report.h"

namespace sennit::command {
namespace {

template <typename Size, typename Root>
std::string case_cells(Size bytes, Size count, const char* type, const char* op, Root root) {
  return fmt::format("{:>11}  {:>12}  {:>11}  {:>10}  {:>4}", bytes, count, type, op, root);
}

std::string figure_cells(std::string_view time, std::string_view algbw, std::string_view busbw,
                         std::string_view wrong) {
  return fmt::format("  {:>9}  {:>6}  {:>6}  {:>6}", time, algbw, busbw, wrong);
}

std::string method_cells(std::string_view algorithm, std::string_view protocol) {
  return fmt::format("  {:<16}  {}\n", algorithm, protocol);
}

std::string count_or_na(std::optional<size_t> count) { return count ? std::to_string(*count) : "N/A"; }

std::string figure_cells(const std::optional<Measurement>& figures) {
  if (!figures) return figure_cells("N/A", "N/A", "N/A", "N/A");
  const int decimals = figures->time_us < 10 ? 3 : figures->time_us < 1000 ? 2 : 1;
  return figure_cells(fmt::format("{:.{}f}", figures->time_us, decimals), fmt::format("{:.2f}", figures->algbw_gbps),
                      fmt::format("{:.2f}", figures->busbw_gbps), count_or_na(figures->wrong));
}

bool processes_share_a_gpu(const Results& results) {
  for (const RankProcess& one : results.processes) {
    for (const RankProcess& other : results.processes) {
      if (one.gpu >= 0 && one.pid != other.pid && std::string_view(one.gpu_bus_id) == other.gpu_bus_id) return true;
    }
  }
  return false;
}

}  // namespace

std::string table_header(const Results& results) {
  std::string text = fmt::format("# sennit {}: {} ({})\n# time: {}, on the slowest rank\n#\n", library_version(),
                                 title_of(results), setting_of(results), method_of(results.options));
  for (size_t rank = 0; rank < results.processes.size(); ++rank) {
    const RankProcess& process = results.processes[rank];
    text += fmt::format(
        "#  rank {:>2}  pid {} on {}, {}{}\n", rank, process.pid, process.host,
        process.cpu < 0 ? "not bound to one CPU" : fmt::format("bound to CPU {}", process.cpu),
        process.gpu < 0 ? "" : fmt::format(", GPU {} [{}] {}", process.gpu, process.gpu_bus_id, process.gpu_name));
  }
  if (processes_share_a_gpu(results)) {
    text += "#\n# Processes share a GPU, and without MPS they take turns on it. -g puts ranks in one process.\n";
  }
  const std::string names = figure_cells("time", "algbw", "busbw", "#wrong");
  const std::string units = figure_cells("(us)", "(GB/s)", "(GB/s)", "");
  text += fmt::format("#\n#{}{:>28}{:>33}\n", case_cells("", "", "", "", ""), "out-of-place", "in-place");
  text += '#' + case_cells("size", "count", "type", "redop", "root") + names + names;
  text += method_cells("algorithm", "protocol");
  text += '#' + case_cells("(B)", "(elements)", "", "", "") + units + units;
  return text.erase(text.find_last_not_of(' ') + 1) + '\n';
}

std::string table_row(const Row& row) {
  const Case& what = row.what;
  return ' ' +
         case_cells(what.bytes, what.count, what.type ? name_of(*what.type) : "none",
                    what.op ? name_of(*what.op) : "none", what.root.value_or(-1)) +
         figure_cells(row.out_of_place) + figure_cells(row.in_place) +
         method_cells(row.out_of_place.algorithm, row.out_of_place.protocol);
}

// Scripts written for nccl-tests look for these two labels.
std::string table_footer(const Results& results) {
  const std::optional<size_t> wrong = results.wrong();
  const char* verdict = !wrong ? "(not checked)" : *wrong == 0 ? "OK" : "FAILED";
  return fmt::format("# Out of bounds values : {} {}\n# Avg bus bandwidth    : {:.4g}\n{}", count_or_na(wrong), verdict,
                     results.average_busbw_gbps(),
                     results.simulated() ? "# SIMULATED: these are not a GPU's times.\n" : "");
}

}  // namespace sennit::command
