// A beat is one Move on one chunk, as it passes through a block's three stages: the scout describes it, the movers do
// its arithmetic, and the poster tells the peers. It lives in shared memory.
#pragma once

#include "kernels/cuda/fold.cuh"
#include "kernels/cuda/link.cuh"

namespace sennit::gpu {

inline constexpr int kMostPorts = 2 * kMostRanks + 1;

struct Port {
  uint64_t address;  // 0 for a destination that needs no store
  uint64_t header;   // of a link's message
  Way way;
  uint32_t flag;          // 0 unless the data is in packets
  uint32_t bytes;         // these two: of the first source, for all that is made from it
  uint16_t first_vector;  // in a packet slot
  uint8_t skew;           // vectors start this far before each address
  uint8_t peer;
  bool is_link;
};

struct Beat {
  RankState* state;
  Layout layout;
  Tag tag;

  // For the movers.
  uint32_t copies;  // 0 if there is nothing to move. Above 1, source i goes to destination i alone
  Folding folding;
  Type type;
  bool folds;
  Partials partials;  // none unless the type is a narrow float
  bool scales;        // source 1 is `scalars`
  bool has_packet_sources;
  bool has_aligned_sources;  // plain ones all, and whole vectors can be loaded
  uint64_t scalars;          // the scalar, repeated
  uint32_t sources;
  uint32_t ports;  // the sources, then the destinations

  // For the poster.
  bool ends_messages;
  bool releases_input;       // another block will overwrite it once the peers answer, so even packets need a fence
  uint32_t* finished_tasks;  // counts one more, if not null
  uint32_t chain_tasks;

  bool is_spoilt;  // a mover has given up waiting for packets, in this beat or an earlier one

  bool is_last;
  Port port[kMostPorts];
};

}  // namespace sennit::gpu
