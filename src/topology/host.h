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

// Moves the calling thread to one of its CPUs, dealt out by rank, and leaves it free to move on. Init's wake-ups pile
// crowded ranks onto a few CPUs, and the scheduler takes long to spread threads that only yield.
void spread_out(int rank);

}  // namespace sennit
