// One call as all its ranks make it: what the verifier is asked about.
#pragma once

#include <string>
#include <vector>

#include "collectives/algorithms.h"

namespace sennit::verifier {

struct BlockRange {
  int first = 0;
  int count = 0;

  bool contains(int block) const { return block >= first && block < first + count; }
};

// A piece is a block with a length of its own, on which all ranks agree. Block b is piece b, except in all_to_all:
// there, what rank s has for rank r is piece s * ranks + r.
struct Call {
  Collective collective{};  // kSend stands for a send and its receive
  int root = 0;             // or the sender
  int receiver = kNobody;
  std::vector<Schedule> schedules;  // by rank
  std::vector<int> chunks;          // by piece; may be 0
  std::vector<bool> in_place;       // by rank

  int ranks() const { return static_cast<int>(schedules.size()); }
  int blocks() const { return schedules.front().blocks; }

  // `buffer` is the input or the output.
  BlockRange blocks_of(int rank, Space buffer) const;
  int piece_of(int rank, Space buffer, int block) const {
    if (collective != Collective::kAllToAll) return block;
    return buffer == Space::kInput ? rank * ranks() + block : block * ranks() + rank;
  }
  std::string describe_piece(int piece) const;
  // Whether the rank has both buffers, and has them in place.
  bool aliases(int rank) const;
};

const char* name_of(Space space);

// The catalogue's schedules, out of place, with `chunks` in every piece (but none in a barrier).
Call make_call(Algorithm algorithm, Collective collective, const RankGraph& graph, int root, int chunks);
Call make_transfer(const RankGraph& graph, int sender, int receiver, int chunks);

// Throws Error unless the fields around the schedules describe a call that the API would accept.
void check_description(const Call& call);

}  // namespace sennit::verifier
