// Tests the verifier by breaking correct schedules, one Move at a time.
#pragma once

#include "schedules/proofs.h"

namespace sennit::verifier {

// Makes each kind of change to each Move. Most kinds must always be rejected. Where one may be harmless and the
// verifier proves the mutant, it must also run correctly on numbers. Not for barriers, which have no numbers.
void expect_mutants_caught(const Entry& entry, int ranks, unsigned seed);

}  // namespace sennit::verifier
