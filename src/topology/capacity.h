// All that the cost model needs to know of a job's GPUs and links. Its size does not depend on theirs.
#pragma once

#include "topology/routes.h"

namespace sennit::topo {

// From the quickest.
enum class Medium : uint8_t {
  kSameGpu,
  kNvlink,
  kPcie,
  kHostMemory,  // over PCIe, without peer access
  kRdma,        // InfiniBand or RoCE
  kOtherRdma,   // EFA and the like
  kTcp,
};

// A rate is what each rank sends, at the slowest place, while all ranks follow the pattern.
// It is 0 if the pattern crosses no link, as when all ranks share one GPU.
struct Capacity {
  int ranks = 1;
  int machines = 1;  // an NVLink domain counts as one
  int most_ranks_in_a_machine = 1;
  int sm = 0;  // of the oldest GPU

  Medium ring_medium = Medium::kSameGpu;  // the slowest that a ring uses inside a machine
  Medium pair_medium = Medium::kSameGpu;  // the slowest between any two ranks of a machine
  Medium network_medium = Medium::kRdma;
  bool uses_gpu_direct = false;

  int ring_count = 1;
  Rate rings;         // all together, through all machines
  Rate inside_rings;  // likewise, were they closed inside each machine
  Rate all_to_all;    // to all other ranks evenly
  Rate fan_out;       // one rank to all others evenly, while they are silent
  Rate one_pair;      // one rank to another, while the rest are silent
  Rate shifts;        // each rank to the one at some fixed distance, as in halving and doubling
  Rate trees;         // of data through the two trees together, up and down at once
  Rate network;       // what a whole machine sends to others; 0 if there is one machine
};

}  // namespace sennit::topo
