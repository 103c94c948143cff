// Fits the model's prices to timings.
#pragma once

#include <map>

#include "selection/model/nccl.h"

namespace sennit::gpu::published {

struct Timing {
  std::string system;
  uint64_t bytes;
  std::vector<NcclWay> ways;
  double us;
};

using Sites = std::map<std::string, std::vector<Timing>>;

struct Fit {
  Prices prices;
  // NVLink's efficiency under reduction in the switch. Sennit has no use for it, but without it those
  // timings would make NVLink look faster than it is. 0 leaves that way out.
  double in_switch;
};

// Where every fit starts, and stays for a medium that none of its timings has. The latencies are those of NCCL's own
// model (tuning.cc), with twice its network's for the other two.
inline constexpr Fit kStart{{6.8, 1, {0.6, 2.8, 0.8}, {1, 4.7, 0.8}, {5, 9, 0.8}, {10, 18, 0.8}, {10, 18, 0.8}, 10},
                            0.8};

double predicted_us(const Timing& timing, const Fit& fit);
// The sum of |log(predicted / measured)|, on which noisy runs pull no harder than others, and a
// penalty for leaving kStart.
double misfit(const Sites& sites, Fit fit);
Fit fit_to(const Sites& sites, Fit start = kStart);

}  // namespace sennit::gpu::published
