// The ranks of a job, and what was measured between them. Plain bytes, which ranks gather.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/text.h"

namespace sennit::command::doctor {

// Where a rank runs.
struct Seat {
  uint64_t machine = 0;
  uint64_t kernel = 0;  // machines that have the same share their CPUs
  char host[128] = {};
  char gpu[32] = {};  // its bus id, or empty
  bool is_simulated = false;
  int nic_distance = 0;  // of the GPU, as a topo::Distance; 0 if it is not known
  double tcp_gbps = 0;   // nominal, or 0
  double rdma_gbps = 0;
};
using Seats = std::vector<Seat>;

struct Pair {
  int from = -1;
  int to = -1;
  bool on_gpus = false;
  auto operator<=>(const Pair&) const = default;
};

// One direction of a pair. Rates are in GB/s.
struct Link : Pair {
  char transport[24] = {};
  char path[8] = {};  // between GPUs, as "NV2"; across machines, the longer of their ways to a NIC
  double gbps = 0;
  double latency_us = 0;  // half a round trip
  uint64_t wrong_words = 0;
  // The figures above are the best of all tests, and these the best of the later ones.
  int retests = 0;
  double retest_gbps = 0;
  double retest_latency_us = 0;
};
using Links = std::vector<Link>;

// "tcp", "cuda_ipc over NV2", "verbs for GPUs". Links of one sort should be equally fast.
std::string sort_of(const Link& link, const Seats& seats);
std::map<std::string, std::vector<size_t>> indices_by_sort(const Links& links, const Seats& seats);
// "node-b" at the end of a link between machines; else "rank 3 (node-b)" or "rank 3 (node-b, GPU 0000:3b:00.0)".
std::string end_name(const Link& link, int rank, const Seats& seats);
// "94.2 Mb/s", "12.5 Gb/s".
std::string rate_text(double gbps);
// "3.1 us", "25 ms".
std::string latency_text(double microseconds);

}  // namespace sennit::command::doctor
