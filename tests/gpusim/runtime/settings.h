// The environment variables, which docs/simulator.md describes.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace gpusim::runtime {

enum class PeerMode { kFull, kNone, kOneWay, kLossy, kNoIpc };

struct Settings {
  bool has_driver = true;
  std::vector<int> visible_gpus;  // the physical GPU of each device ordinal
  int architecture = 0;
  int multiprocessors = 0;
  size_t memory_bytes = 0;
  size_t garbage_bytes = 0;
  uint64_t seed = 0;
  PeerMode peer_mode = PeerMode::kFull;
  std::vector<std::array<unsigned, 3>> bus_ids;    // domain, bus and device of each physical GPU
  std::vector<std::array<unsigned, 2>> strangers;  // pairs of them without peer access
  bool blocking_launches = false;
  bool one_work_queue = false;
  bool lazy_loading = true;
  bool logs_refusals = false;
};

// Throws std::runtime_error for a bad value.
void read_settings();
const Settings& settings();

}  // namespace gpusim::runtime
