// One size of one collective: the library's own pick against every other way to run it.
#pragma once

#include "bench/setup.h"
#include "tune/forcing.h"
#include "tune/verdicts.h"

namespace sennit::command {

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

}  // namespace sennit::command
