// A second opinion for the verifier, with none of its reasoning: a plain executor that runs a call on numbers.
#pragma once

#include "schedules/proofs.h"

namespace sennit::verifier {

// Runs once, with the lanes' order and the loans drawn at random. Returns whether all lanes ended, no message was left,
// and every output was as sennit.h promises. Every piece must have the same number of chunks.
bool runs_correctly(const Call& call, Random& random);

}  // namespace sennit::verifier
