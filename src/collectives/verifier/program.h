// A call's schedules, unrolled and joined by their links: what the static checks produce and the run consumes.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "collectives/verifier/call.h"
#include "collectives/verifier/finding.h"

namespace sennit::verifier {

// One end of a message.
struct Port {
  int link;
  int peer;
  Loan loan;
  int far_track = kNone;
};

struct Step {
  Move move;
  Space layout;  // the buffer whose block lengths the Move uses
  int chunks;    // in the longest of its blocks
  std::vector<Port> in{}, out{};
  bool takes_answer = false;  // its message answers a loan
};

// A lane, numbered among those of all ranks.
struct Track {
  Place lane;
  int channel;
  std::vector<Step> steps;

  Place place_of(int step) const { return {lane.call, lane.rank, lane.lane, step, steps[step].move.block.base}; }
};

struct Program {
  const Call& call;
  int index;                     // among the calls
  std::vector<Track> tracks;     // in rank order
  std::vector<int> first_track;  // by rank, with one more entry for the end

  int block_at(const Step& step, int offset) const { return (step.move.block.base + offset) % call.blocks(); }
  int piece_at(const Track& track, const Step& step, int offset) const {
    return call.piece_of(track.lane.rank, step.layout, block_at(step, offset));
  }
};

// Numbers the directions of links from 0, as they are first used.
class LinkNumbers {
 public:
  int number_of(int from, int to, int channel) {
    const uint64_t key = (static_cast<uint64_t>(from) * kChannelCount + channel) << 32 | static_cast<uint64_t>(to);
    return numbers_.try_emplace(key, count()).first->second;
  }
  int count() const { return static_cast<int>(numbers_.size()); }

 private:
  std::unordered_map<uint64_t, int> numbers_;
};

// Checks what can be seen in one rank's schedule alone. Leaves the ports empty.
Program check_form(const Call& call, int index);
// Checks that every message has two ends that agree, and fills in the ports.
void pair_messages(Program& program, LinkNumbers& links);

}  // namespace sennit::verifier
