// What a benchmark found, for the reports to present.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bench/cases.h"

namespace sennit::command {

struct Measurement {
  double time_us = 0;
  double algbw_gbps = 0;
  double busbw_gbps = 0;
  size_t iterations = 0;
  std::optional<size_t> wrong;  // elements, over all ranks and checks; empty if unchecked
  std::string algorithm;
  std::string protocol;
  std::string transport;
};

struct Row {
  Case what;
  Measurement out_of_place;
  std::optional<Measurement> in_place;
};

// Plain bytes, for the ranks to exchange.
struct RankProcess {
  int pid;
  int cpu;  // the only one that it may use, or -1
  char host[72];
  int gpu;  // as its process numbers them, or -1
  char gpu_name[256];
  char gpu_bus_id[32];
};

struct Results {
  const BenchOptions& options;
  std::vector<RankProcess> processes;  // by rank
  std::vector<Row> rows;

  bool on_gpus() const { return processes[0].gpu >= 0; }
  const char* device() const { return on_gpus() ? "cuda" : "host"; }
  bool simulated() const {
    return std::any_of(processes.begin(), processes.end(), [](const RankProcess& process) {
      return std::string_view(process.gpu_name).find("simulator") != std::string_view::npos;
    });
  }

  // These two cover the in-place measurements too.
  std::optional<size_t> wrong() const {
    std::optional<size_t> total;
    for (const Row& row : rows) {
      if (row.out_of_place.wrong) total = total.value_or(0) + *row.out_of_place.wrong;
      if (row.in_place && row.in_place->wrong) total = total.value_or(0) + *row.in_place->wrong;
    }
    return total;
  }

  double average_busbw_gbps() const {
    double total = 0;
    for (const Row& row : rows) {
      total += (row.out_of_place.busbw_gbps + row.in_place.value_or(row.out_of_place).busbw_gbps) / 2;
    }
    return total / static_cast<double>(rows.size());
  }
};

}  // namespace sennit::command
