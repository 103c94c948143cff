// Which links are slow, and what they have in common.
#pragma once

#include "doctor/finding.h"
#include "doctor/links/link.h"

namespace sennit::command::doctor {

// A suspect counts as slow only if it stays so through this many further tests.
inline constexpr int kRetests = 3;

// How a link stands beside its like.
struct Standing {
  bool is_suspect() const { return lacks_rate || lags; }

  bool lacks_rate = false;
  bool lags = false;
  bool is_by_nominal = false;  // its like are no better, and `usual_gbps` is what its devices are built for
  bool is_in_doubt = false;    // it is excused only because its like slowed down too
  double usual_gbps = 0;
  double first_gbps = 0;  // the usual rate, had they not
  double usual_latency_us = 0;
};

// One for each link.
std::vector<Standing> compare_links(const Links& links, const Seats& seats);
// The rate that the link's devices are built for, or 0.
double nominal_gbps(const Link& link, const Seats& seats);

// The suspects that are owed a retest, and the best of each one's sort: if that has slowed too, the machines are busy.
std::vector<Pair> pairs_to_retest(const Links& links, const Seats& seats);
// Adds a link, or takes it as a retest.
void record(Links& links, const Link& measured);

// Names the rank, machine or direction that slow links share, or else each of them.
Findings judge_links(const Links& links, const Seats& seats);

}  // namespace sennit::command::doctor
