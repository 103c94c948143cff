// A communicator as one rank sees it at one moment: what the recorder saves, and what `sennit status` is told.
// docs/observing.md describes its text.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "control/standing.h"
#include "protocol/call.h"

namespace sennit {

struct Snapshot {
  static constexpr const char* kFormat = "sennit-recorder";
  static constexpr int kVersion = 1;

  struct Sighting {
    std::string whereabouts;
    Standing standing;
  };
  struct Count {
    uint64_t calls = 0;
    uint64_t bytes = 0;
  };

  std::string communicator;  // the same on all ranks
  std::string name;
  int size = 0;
  int rank = 0;
  double time = 0;  // since 1970
  std::optional<Error> failure;
  std::map<int, Sighting> ranks;  // at least this one
  // This rank's. The lists have the newest first.
  Count counts[kCollectiveCount];
  std::vector<NumberedCall> calls, transfers;
};

inline constexpr const char* kConditionNames[] = {"unknown",     "running", "waiting", "stopped",
                                                  "unreachable", "absent",  "left",    "dead"};

// One JSON object a line, the most telling first, so that a file that was cut short still serves.
std::string text_of(const Snapshot& snapshot);
std::string prometheus_text(std::span<const Snapshot> snapshots);

// As a JSON string. Bytes that are not UTF-8 become '?'.
std::string json_string(std::string_view text);

}  // namespace sennit
