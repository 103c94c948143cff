// One size of one collective: the library's own pick against every other way to run it.
#pragma once

#include "bench/setup.h"
#include "tune/forcing.h"

namespace sennit::command {

struct Verdict {
  Case what;
  Choice own;  // its chunk and channels are not known
  double own_seconds = 0;
  Forced rival;  // the best of the others, if there are any

  // Over pairs of batches that had no part in choosing the rival.
  double ratio = 1;  // the median of the own pick's time over the rival's
  double share_lost = 0;
};

struct Track {
  const Job& job;
  Forcing& forcing;
  TeamBuffers& buffers;
  const BenchOptions& options;  // with the collective
  sennit::Collective collective;
  bool is_brief;  // each stage has one round of one call
};

// Collective, and all get the same verdict. Throws if a candidate's results are wrong.
Verdict race(const Track& track, const Case& what);

// "ring staged, 16 KiB chunks, 4 channels"
std::string describe(const Choice& choice);

}  // namespace sennit::command
