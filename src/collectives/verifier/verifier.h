// Proves schedules by running every rank's on symbols.
//
//   form.cc       each Move is one that an executor can run, on blocks that its rank has
//   pairing.cc    each link's two ends agree, message by message; answered loans keep their promise
//   verifier.cc   nothing deadlocks on finite links, with calls back to back
//   access.cc     nothing reads what is unwritten, or races
//   result.cc     a rank returns with the right output
//
// The first two hold for any sizes; the others for the chunk counts given. One run stands for all interleavings: a link
// has one sender and one receiver and a lane never chooses, so every order moves the same messages and stalls at the
// same place, and races are judged by vector clocks. It also stands for every mix of lent and copied messages: see
// execution.h.
#pragma once

#include <optional>
#include <span>

#include "collectives/verifier/call.h"
#include "collectives/verifier/finding.h"

namespace sennit::verifier {

struct Verdict {
  // The first flaw met. Without one the schedules are proved, and the other fields hold.
  std::optional<Finding> finding;
  // Every sum is made by one Move, from the inputs in rank order: the pairwise order of docs/arithmetic.md.
  bool single_pairwise_fold = true;
  // Every sum has that order, though perhaps by several Moves.
  bool pairwise_order = true;
  // Only the Move that finishes a sum rounds it to a narrow float. With the order, that gives the bits of a single
  // fold.
  bool rounds_once = true;
  // The longest chain of messages within a call in which each is sent after the one before has arrived.
  int hops = 0;
};

// The calls share their links. A rank starts its next call, and may overwrite its buffers, once its own lanes are done.
// Throws Error if the description of a call makes no sense; whatever is wrong with a schedule is a finding.
Verdict verify(std::span<const Call> calls, int link_depth = kLinkDepth);

inline Verdict verify(const Call& call, int link_depth = kLinkDepth) { return verify({&call, 1}, link_depth); }

}  // namespace sennit::verifier
