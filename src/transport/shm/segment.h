// A communicator's shared memory on one machine: a front part for its owner's use, an outbox for each rank, then a
// place for every link that the ranks might need. The file is sparse, so a link costs memory only once it is used; and
// both ends compute its place, so either can connect without the other.
#pragma once

#include <functional>
#include <memory>

#include "base/descriptor.h"
#include "base/process.h"
#include "protocol/outbox.h"

namespace sennit::shm {

inline constexpr int kMaxRanks = 1024;

class Segment {
 public:
  struct Layout {
    static size_t slot_bytes_for(int rank_count);
    // For the ranks of one machine.
    Layout(int rank_count, size_t wanted_front_bytes, size_t wanted_slot_bytes);

    size_t front_bytes;
    size_t slot_bytes;
    size_t link_bytes;
    size_t outbox_bytes;
    size_t links_offset;
    size_t total_bytes;
  };

  // Ranks of one process share one mapping. `open` gives the file, and is called only if there is no mapping yet.
  static std::shared_ptr<Segment> attach(const Token& name, const Layout& layout,
                                         const std::function<const Descriptor&()>& open);
  Segment(const Layout& layout, const Descriptor& file);

  const Layout& layout() const { return layout_; }
  std::byte* front() const { return mapping_.data(); }
  // Once for each rank, peer and channel. The places are those of the two among the machine's ranks.
  std::unique_ptr<Link> connect(int place, int peer_place, Peer& peer, int channel) const;
  // Once for each rank.
  std::unique_ptr<Outbox> open_outbox(int rank, int peers) const;

 private:
  Layout layout_;
  Mapping mapping_;
};

}  // namespace sennit::shm
