#include "selection/model/fit.h"

#include <cmath>
#include <utility>

namespace sennit::gpu::published {
namespace {

// Timings are taken to stray by 25%, those of a sweep to stray together, and a latency to be within about a factor of
// two of kStart's.
constexpr double kTimingError = 0.25, kTimingsAlike = 10, kStartError = 0.7;

struct Unknown {
  double* value;
  double most;
  bool is_held;  // near kStart; long calls settle an efficiency without that
};

std::vector<Unknown> unknowns_of(Fit& fit) {
  std::vector<Unknown> unknowns{{&fit.prices.launch_us, INFINITY, true},
                                {&fit.prices.ramp, INFINITY, false},
                                {&fit.prices.tcp_gbps, INFINITY, false},
                                {&fit.in_switch, 1, false}};
  for (LinkPrices* link :
       {&fit.prices.nvlink, &fit.prices.pcie, &fit.prices.rdma, &fit.prices.other_rdma, &fit.prices.tcp}) {
    unknowns.insert(
        unknowns.end(),
        {{&link->efficiency, 1, false}, {&link->hop_us, INFINITY, true}, {&link->fence_us, INFINITY, true}});
  }
  return unknowns;
}

}  // namespace

double predicted_us(const Timing& timing, const Fit& fit) {
  double quickest = INFINITY;
  for (const NcclWay& way : timing.ways) {
    if (way.is_in_switch && fit.in_switch == 0) continue;
    Load load = way.load;
    if (way.is_in_switch) load.inside.busy_us *= fit.prices.nvlink.efficiency / fit.in_switch;
    quickest = std::fmin(quickest, price(load, fit.prices).us);
  }
  return quickest;
}

double misfit(const Sites& sites, Fit fit) {
  double sum = 0;
  for (const auto& [site, timings] : sites) {
    for (const Timing& timing : timings) {
      sum += std::hypot(std::log(predicted_us(timing, fit) / timing.us), 0.05) / kTimingError / kTimingsAlike;
    }
  }
  Fit start = kStart;
  const std::vector<Unknown> now = unknowns_of(fit), before = unknowns_of(start);
  for (size_t i = 0; i < now.size(); ++i) {
    if (now[i].is_held) sum += std::pow(std::log(*now[i].value / *before[i].value) / kStartError, 2) / 2;
  }
  return sum;
}

// One price at a time, in ever smaller steps.
Fit fit_to(const Sites& sites, Fit start) {
  Fit fit = start;
  double least = misfit(sites, fit);
  const auto improves = [&](double& value, double trial) {
    const double before = std::exchange(value, trial), now = misfit(sites, fit);
    if (now > least - 1e-4) {
      value = before;
      return false;
    }
    least = now;
    return true;
  };
  for (const double step : {1.3, 1.08, 1.02}) {
    for (bool moved = true; std::exchange(moved, false);) {
      for (const auto& [value, most, is_held] : unknowns_of(fit)) {
        moved |= improves(*value, std::fmin(*value * step, most)) || improves(*value, *value / step);
      }
    }
  }
  return fit;
}

}  // namespace sennit::gpu::published
