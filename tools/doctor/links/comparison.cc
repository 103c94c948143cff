#include "doctor/links/comparison.h"

#include <algorithm>
#include <map>
#include <set>

#include "report/words.h"

namespace sennit::command::doctor {
namespace {

// One TCP stream fills no more than 10 Gb/s for certain, and one core's copies no more than 40.
constexpr double kSureTcpGbps = 1.25, kSureRdmaGbps = 5, kNominalTolerance = 3;
// Switches' hops add microseconds, and a busy CPU some hundreds.
constexpr double kLatencyTolerance = 5, kLatencySlackUs = 1000;

// How many times slower than its like a healthy link may be: the more, the more CPUs do its work.
double tolerance_of(const Link& link, const Seats& seats) {
  if (seats[link.from].kernel == seats[link.to].kernel && !link.on_gpus) return 4;
  return text_in(link.transport) == "tcp" || !link.on_gpus ? 2 : 1.6;
}

// The better quartile and not the median: one slow machine of three is in four links of six.
Standing usual_of(const Links& links, const std::vector<size_t>& like) {
  std::vector<double> rates, latencies, later_rates, later_latencies;
  for (const size_t i : like) {
    rates.push_back(links[i].gbps);
    latencies.push_back(links[i].latency_us);
    if (links[i].retests == 0) continue;
    later_rates.push_back(links[i].retest_gbps);
    later_latencies.push_back(links[i].retest_latency_us);
  }
  std::ranges::sort(rates, std::greater());
  std::ranges::sort(latencies);
  const size_t quartile = (like.size() - 1) / 4;
  Standing usual{.usual_gbps = rates[quartile], .usual_latency_us = latencies[quartile]};
  usual.first_gbps = usual.usual_gbps;
  if (later_rates.empty()) return usual;
  usual.usual_gbps = std::min(usual.usual_gbps, std::ranges::max(later_rates));
  usual.usual_latency_us = std::max(usual.usual_latency_us, std::ranges::min(later_latencies));
  return usual;
}

}  // namespace

double nominal_gbps(const Link& link, const Seats& seats) {
  const Seat &from = seats[link.from], &to = seats[link.to];
  if (from.kernel == to.kernel) return 0;  // the data need not touch a wire
  if (text_in(link.transport) == "tcp") return std::min(from.tcp_gbps, to.tcp_gbps);
  return text_in(link.transport) == "verbs" ? std::min(from.rdma_gbps, to.rdma_gbps) : 0;
}

std::vector<Standing> compare_links(const Links& links, const Seats& seats) {
  std::vector<Standing> standings(links.size());
  for (const auto& [sort, like] : indices_by_sort(links, seats)) {
    const Standing usual = usual_of(links, like);
    for (const size_t i : like) {
      const Link& link = links[i];
      if (link.on_gpus && seats[link.from].is_simulated) continue;  // its times are an interpreter's
      Standing& standing = standings[i] = usual;
      standing.lacks_rate = link.gbps * tolerance_of(link, seats) < usual.usual_gbps;
      standing.is_in_doubt = !standing.lacks_rate && link.gbps * tolerance_of(link, seats) < usual.first_gbps;
      standing.lags = link.latency_us > kLatencyTolerance * usual.usual_latency_us + kLatencySlackUs;
      const double nominal = nominal_gbps(link, seats);
      const double sure = std::min(nominal, text_in(link.transport) == "tcp" ? kSureTcpGbps : kSureRdmaGbps);
      if (standing.lacks_rate || link.gbps * kNominalTolerance >= sure) continue;
      standing.lacks_rate = standing.is_by_nominal = true;
      standing.usual_gbps = nominal;
    }
  }
  return standings;
}

std::vector<Pair> pairs_to_retest(const Links& links, const Seats& seats) {
  const std::vector<Standing> standings = compare_links(links, seats);
  std::vector<Pair> pairs;
  std::set<Pair> chosen;
  const auto add = [&](size_t i) {
    const Pair pair{std::min(links[i].from, links[i].to), std::max(links[i].from, links[i].to), links[i].on_gpus};
    if (chosen.insert(pair).second) pairs.push_back(pair);
  };
  for (const auto& [sort, like] : indices_by_sort(links, seats)) {
    for (const size_t i : like) {
      if (links[i].retests >= kRetests) continue;
      if (standings[i].lacks_rate) add(std::ranges::max(like, {}, [&](size_t j) { return links[j].gbps; }));
      if (standings[i].lags) add(std::ranges::min(like, {}, [&](size_t j) { return links[j].latency_us; }));
      if (standings[i].is_suspect()) add(i);
    }
  }
  return pairs;
}

void record(Links& links, const Link& measured) {
  const auto known = std::ranges::find_if(links, [&](const Pair& one) { return one == measured; });
  if (known == links.end()) return links.push_back(measured);
  known->gbps = std::max(known->gbps, measured.gbps);
  known->latency_us = std::min(known->latency_us, measured.latency_us);
  known->wrong_words += measured.wrong_words;
  known->retest_gbps = std::max(known->retest_gbps, measured.gbps);
  known->retest_latency_us =
      known->retests++ == 0 ? measured.latency_us : std::min(known->retest_latency_us, measured.latency_us);
}

}  // namespace sennit::command::doctor
