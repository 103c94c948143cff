// Which ranks are tested against each other, and when.
#pragma once

#include "doctor/links/link.h"

namespace sennit::command::doctor {

// Pairs that are tested at the same time.
using Round = std::vector<Pair>;

// Every pair of up to eight machines, or of a machine's GPUs. Of more, each gets some partners, near and far, so that
// the rounds do not grow with the job. The most telling pairs come first.
std::vector<Pair> choose_pairs(const Seats& seats);

// No two pairs of a round share a machine's CPUs, and so no two share a NIC.
std::vector<Round> deal_rounds(const std::vector<Pair>& pairs, const Seats& seats);

}  // namespace sennit::command::doctor
