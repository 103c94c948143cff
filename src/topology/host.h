// What this process may use of its machine.
#pragma once

#include <bitset>
#include <cstdint>
#include <span>

namespace sennit {

// Plain bytes, for ranks to exchange.
struct HostShare {
  static HostShare detect();

  std::bitset<1024> cpus;    // higher numbers fold onto these
  double cpu_quota = 0;      // in CPUs, from the control group; 0 if there is none
  uint64_t cache_bytes = 0;  // of the last level
};

// Whether some of these ranks must take turns on a CPU.
bool is_crowded(std::span<const HostShare> ranks);

}  // namespace sennit
