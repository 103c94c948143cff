// The GPU model against other people's timings of NCCL. docs/cost-model.md has the tables that these tests print.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "selection/model/fit.h"
#include "topology/samples.h"

namespace sennit::gpu::published {
namespace {

Collective collective_named(const std::string& name) {
  if (name == "alltoall") return Collective::kAllToAll;
  const auto* found = std::find(kCollectiveNames, std::end(kCollectiveNames), name);
  if (found == std::end(kCollectiveNames)) throw std::runtime_error("no collective is called " + name);
  return static_cast<Collective>(found - kCollectiveNames);
}

Sites read_timings() {
  Sites sites;
  std::map<std::string, Hardware> known;
  for (auto& row : test::read_rows(test::real_machine("measured.tsv"))) {
    const std::string job = row["system"] + ' ' + row["gpus"];
    if (!known.contains(job)) known[job] = hardware_of(row["system"], std::stoi(row["nodes"]), std::stoi(row["gpus"]));
    const Hardware& hardware = known[job];
    const uint64_t bytes = std::stoull(row["bytes"]);
    sites[hardware.site].push_back({row["system"], bytes,
                                    ways_of_nccl(hardware, collective_named(row["collective"]), bytes),
                                    std::stod(row["time_us"])});
  }
  return sites;
}

// Of their magnitudes.
double median_of(std::vector<double> errors) {
  for (double& error : errors) error = std::abs(error);
  std::sort(errors.begin(), errors.end());
  return (errors[(errors.size() - 1) / 2] + errors[errors.size() / 2]) / 2;
}

void print_errors(const std::string& name, const std::vector<double>& errors) {
  const double worst =
      *std::max_element(errors.begin(), errors.end(), [](double a, double b) { return std::abs(a) < std::abs(b); });
  fmt::print("| {} | {} | {:.0f}% | {:+.0f}% |\n", name, errors.size(), 100 * median_of(errors), 100 * worst);
}

// Each site's timings, predicted with prices that were fitted without them. Returns the median error.
double cross_validate(const Fit& start) {
  const Sites sites = read_timings();
  std::map<std::string, std::vector<double>> by_system, by_size;
  std::vector<double> all, medians;
  for (const auto& [site, timings] : sites) {
    Sites others = sites;
    others.erase(site);
    const Fit fit = fit_to(others, start);
    for (const Timing& timing : timings) {
      all.push_back(predicted_us(timing, fit) / timing.us - 1);
      by_system[timing.system].push_back(all.back());
      by_size[timing.bytes < 1 << 20   ? "below 1 MiB"
              : timing.bytes < 1 << 27 ? "from 1 MiB"
                                       : "from 128 MiB"]
          .push_back(all.back());
    }
  }
  for (const auto& [system, errors] : by_system) {
    print_errors(system, errors);
    medians.push_back(median_of(errors));
  }
  for (const auto& [size, errors] : by_size) print_errors(size, errors);
  print_errors("all timings", all);
  print_errors("the systems' medians", medians);
  return median_of(all);
}

TEST(PublishedTimings, TheShippedPricesAreTheFitToAll) {
  REQUIRE_REAL_MACHINES();
  const Sites timings = read_timings();
  const Fit fit = fit_to(timings);
  fmt::print("kFittedPrices{{{:.3g}, {:.3g}", fit.prices.launch_us, fit.prices.ramp);
  for (const LinkPrices& link :
       {fit.prices.nvlink, fit.prices.pcie, fit.prices.rdma, fit.prices.other_rdma, fit.prices.tcp}) {
    fmt::print(", {{{:.3g}, {:.3g}, {:.3g}}}", link.hop_us, link.fence_us, link.efficiency);
  }
  fmt::print(", {:.3g}}}, and {:.3g} in the switch\n", fit.prices.tcp_gbps, fit.in_switch);
  EXPECT_LT(misfit(timings, {kFittedPrices, fit.in_switch}), 1.01 * misfit(timings, fit));
}

// The aim is 20%. The bound keeps what has been reached.
TEST(SlowPublishedTimings, ArePredictedFromOtherSites) {
  REQUIRE_REAL_MACHINES();
  const double error = cross_validate(kStart);
  EXPECT_LT(error, 0.3);
  fmt::print("Without reduction in the switch:\n");
  EXPECT_GT(cross_validate({kStart.prices, 0}), error);
}

}  // namespace
}  // namespace sennit::gpu::published
