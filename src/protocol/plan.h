// A schedule unrolled and bound to host links, with room for the state of one call at a time.
#pragma once

#include <memory>
#include <vector>

#include "protocol/far_link.h"
#include "protocol/link.h"

namespace sennit {

class Outbox;

struct BoundLink {
  Link* link;
  uint32_t place = 0;  // a source: its index among the Move's sources
  Loan loan = Loan::kNever;
  // Scribbled on while the Move runs.
  MessageKind kind{};
  uint8_t slot = 0;
  bool slot_is_far = false;
  Address answer{};
  // A destination: the source on the same link, if there is one.
  const BoundLink* request = nullptr;
};

struct BoundFarLink {
  FarLink* link;
  uint32_t place = 0;
  Loan loan = Loan::kNever;
  const std::byte* data = nullptr;  // scribbled on while the Move runs
};

struct BoundMove {
  uint32_t block = 0;
  uint32_t span = 1;
  uint32_t source_count = 0;
  // A Move has one local source at most; kLink means none.
  Space local_source = Space::kLink;
  uint32_t local_place = 0;
  bool writes_output = false;
  bool writes_scratch = false;
  bool folds = false;
  bool finishes = false;
  Partials partials{};
  bool leaves_machine = false;
  std::vector<BoundLink> receives;
  std::vector<BoundLink> sends;
  Outbox* outbox = nullptr;  // set if it copies to every peer, and they are several
  std::vector<BoundFarLink> far_receives;
  std::vector<BoundFarLink> far_sends;

  bool is_sized_by_output() const { return writes_output || local_source == Space::kOutput; }
};

struct BoundLane {
  std::vector<BoundMove> moves;
  std::vector<Link*> borrowers;     // those to which it may lend
  std::vector<FarLink*> far_sends;  // each once
  std::unique_ptr<std::byte[]> scratch;

  struct Cursor {
    uint32_t move = 0;
    uint32_t ready = 0;  // how many of the Move's links, or of the borrowers, need no second look
    size_t offset = 0;   // of this round's first chunk in each block
    uint32_t slice = 0;
    bool more = false;  // some block goes on after this round
    bool lent = false;
    bool closing = false;  // all rounds are over
    bool done = false;
    Link* awaited = nullptr;
    FarLink* awaited_far = nullptr;
  } cursor;
};

struct Plan {
  uint32_t blocks = 1;
  uint32_t widest_span = 1;
  uint32_t scratch_blocks = 1;  // for each slice: `blocks`, or one that they share
  bool rereads_output = false;
  bool leaves_machine = false;
  std::vector<BoundLane> lanes;
  // Each as long as the longest list of operands.
  std::vector<const std::byte*> sources;
  std::vector<std::byte*> destinations;
};

}  // namespace sennit
