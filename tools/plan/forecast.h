// What the cost model expects of one call, and its two reports.
#pragma once

#include "bench/collective.h"
#include "plan/job.h"
#include "plan/share.h"

namespace sennit::command::plan {

// One way to run the call.
struct Way {
  const char* algorithm;
  const char* protocol;  // of buffers that are in no window
  bool lends_windows;
  uint32_t chunk_bytes;
  uint32_t channels;
  double time_us;
  double algbw_gbps;
  double busbw_gbps;
  gpu::Limit limit;
  std::optional<topo::Rate> bottleneck;
  std::string ruled_out;  // why it may not be chosen; empty if it may
};

struct Forecast {
  // `bytes` is the size of the larger buffer, as for `sennit bench`.
  static Forecast of(Job& job, const Collective& collective, Type type, size_t bytes);

  const Collective* collective;
  Type type;
  size_t bytes;  // in whole elements
  Way choice;
  std::vector<Way> alternatives;  // the quickest first
  Share share;
};

// Where the job runs.
struct Place {
  std::string machine;
  int machines;
  std::vector<int> gpus;  // their numbers
};

std::string forecast_text(const Place& place, const Job& job, const Forecast& forecast);
std::string forecast_json(const Place& place, const Job& job, const Forecast& forecast);

}  // namespace sennit::command::plan
