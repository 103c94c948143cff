// Finds the way from one rank's GPU to each peer's region: the peer's GPU memory where both can reach each other's and
// data survives the trip, or else pinned host memory.
#pragma once

#include <span>
#include <vector>

#include "transport/cuda/card.h"
#include "transport/cuda/module.h"

namespace sennit::gpu {

// From the fastest.
enum class PathKind : uint8_t { kNone, kLocal, kPeer, kIpc, kHost, kNetwork };
inline constexpr const char* kPathNames[] = {"none", "cuda_local", "cuda_p2p", "cuda_ipc", "cuda_host", "network"};

// Passes descriptors between ranks.
class Courier {
 public:
  virtual ~Courier() = default;
  // `file` outlives the courier.
  virtual void offer(const Descriptor& file, Token (&ticket)[2]) = 0;
  virtual Descriptor fetch(int peer, const Token (&ticket)[2]) = 0;
};

// Every call requires OnDevice.
class Paths {
 public:
  // Prepares the regions, which start the allocation at `regions`, and completes and publishes the rank's card.
  Paths(int rank, std::span<Card> cards, const Layout& layout, std::byte* regions, Stream stream, Placer place,
        std::unique_ptr<Courier> courier);

  // Goes as far as it can without waiting for the peer. Whether the path is ready.
  bool advance(int peer);
  // For a peer on another machine.
  void adopt(int peer, const Neighbour& neighbour) { paths_[peer] = {PathKind::kNetwork, neighbour, {}, {}, {}}; }
  PathKind kind(int peer) const { return paths_[peer].kind; }
  const Neighbour& neighbour(int peer) const { return paths_[peer].neighbour; }
  // Whether that rank knows, of each of its peers, if the two can reach each other's GPU memory.
  bool has_tried_all(int rank) const;

  // Requires that none of the process's kernels is waiting for a peer.
  void close_peer_memory();

 private:
  struct Path {
    PathKind kind = PathKind::kNone;
    Neighbour neighbour{};
    OpenedMemory opened;
    PinnedMemory host_inbox, host_outbox;
  };

  struct Refusal {
    std::string text;  // empty if all is well
    bool is_a_fault = false;
  };

  Refusal reach(int peer);
  Refusal probe(int peer);
  Refusal check_arrival(int peer);
  Probe read_probe(uint64_t address) const;
  Stage judge(int peer, const Refusal& refusal, Stage if_none) const;
  void require_host_path(const Refusal& refusal) const;
  void offer_host_region(int peer);
  void map_host_region(int peer);
  bool settle(int peer, PathKind kind);
  uint64_t region_for(int writer, uint64_t regions) const { return regions + writer * layout_.region_bytes(); }

  int rank_;
  std::span<Card> cards_;
  Card& own_;
  Layout layout_;
  Stream stream_;
  Placer place_;
  std::vector<Path> paths_;
  Descriptor host_file_;
  std::unique_ptr<Courier> courier_;
};

}  // namespace sennit::gpu
