// Times several contenders in turn, so that a change of clocks or load falls on all of them alike.
#pragma once

#include <string>

#include "rig.h"

namespace sennit::benchmark {

struct Method {
  bool in_graph;
  bool simulated;  // then a few short rounds will do
};

struct Contender {
  const char* name;
  std::function<void()> issue;  // one call on the rig's streams
  bool sums;                    // so its result is checked
};

struct Timing {
  const char* name;
  std::vector<double> samples_us;  // of one call: the mean over each round's calls
  double median_us;
  size_t wrong;
};

struct Race {
  size_t ranks;
  size_t bytes;
  size_t calls;  // in a round
  std::vector<Timing> timings;
};

Race run_race(Rig& rig, size_t bytes, const Method& method, const std::vector<Contender>& contenders);

// One line.
std::string json_of(const Race& race);

}  // namespace sennit::benchmark
