// All that a rank holds on its GPU. It does not refer to its communicator, which it may outlive: see roster.h.
#pragma once

#include <map>

#include "collectives/gpu_programs.h"
#include "collectives/gpu_selector.h"
#include "collectives/network_model.h"
#include "control/board.h"
#include "runtime/cuda/long_lists.h"
#include "runtime/cuda/order.h"
#include "runtime/options.h"
#include "transport/cuda/paths.h"
#include "transport/shm/segment.h"

namespace sennit::net {
class Network;
}

namespace sennit::gpu {

class FarPaths;

inline constexpr int kMostWindows = 128;

// Every call that reaches CUDA requires OnDevice.
class Attachment {
 public:
  // Local: no peer is involved.
  Attachment(int rank_number, int rank_count, int device_number, const Options& options,
             std::shared_ptr<shm::Segment> shared, Board& board, const RankGraph& graph, net::Network* network);
  ~Attachment();

  // Goes as far as it can without waiting for the peer. Whether the two are connected.
  bool connect(int peer);
  bool is_connected(int peer) const { return (connected_ >> peer & 1) != 0; }
  // Once. Requires that every rank has found its paths to all others.
  void lay_routes();
  bool has_routes() const { return has_routes_; }
  bool spans_machines() const { return far_paths != nullptr; }

  // These two require routes.
  const Agreed& agreed_with_all() const { return agreed_; }
  Choice choose(const CallShape& shape);
  // These two require a connection.
  Agreed agreed_with(int peer) const;
  topo::Medium medium_to(int peer) const { return media_[peer]; }

  const Programs& programs() const { return programs_; }
  const topo::Cpu& home() const { return home_; }
  // How many blocks this rank may add to a launch. One that holds all of the communicator's ranks waits for no other
  // launch, and may fill the GPU. Any other leaves room for those that it waits for, and for the program's kernels.
  uint32_t most_blocks(bool holds_all_ranks) const { return holds_all_ranks ? most_blocks_alone_ : most_blocks_; }
  // Whether one launch can hold all of the communicator's ranks, and they are several. False until all are connected.
  bool is_joinable() const { return size > 1 && agreed_.all_local; }
  uint32_t resident_blocks() const { return info_.resident_blocks; }
  bool launches_cooperatively() const { return info_.launches_cooperatively; }

  RankState* state() const { return reinterpret_cast<RankState*>(base() + state_offset_); }
  WindowRow* window_row(int row) const { return reinterpret_cast<WindowRow*>(base() + rows_offset_) + row; }
  Monitor& monitor() const { return *reinterpret_cast<Monitor*>(monitor_.on_host()); }
  size_t memory_bytes() const { return memory_bytes_; }
  // Between the host and the device, beside any running kernels. Returns when done.
  void copy(void* to, const void* from, size_t bytes) const;

  // Ends this rank's running and later kernels. Any thread, and no CUDA call.
  void stop_kernels() const { std::atomic_ref(monitor().abort).store(1); }
  // Counts a CUDA failure as idle, since no kernel runs after one. Any thread.
  bool is_idle() const noexcept;
  // Once its card is withdrawn: whether some peer, or some peer in another process, may still touch its memory.
  bool is_used_by_peers(bool only_other_processes) const;

  const int rank;
  const int size;
  const int device;
  const std::shared_ptr<shm::Segment> segment;
  const std::span<Card> cards;
  const Layout layout;

 private:
  std::byte* base() const { return static_cast<std::byte*>(memory_.get()); }
  uint32_t blocks_for(const Card& card, bool holds_all_ranks) const;
  Algorithm choose_across_machines(const CallShape& shape) const;
  void count_blocks();
  void upload_programs(size_t from) const;
  Placer placer() const;

  const Board::Entry* const entries_;
  const DeviceInfo info_;
  const topo::Cpu home_;
  Programs programs_;
  const size_t state_offset_, rows_offset_, memory_bytes_;
  const DeviceMemory memory_;
  const PinnedMemory monitor_;
  const OwnedStream stream_;
  Agreed agreed_;
  const bool round_once_;
  const bool keeps_order_;
  const Tuning tuning_;
  const RankGraph graph_;                      // the host's, which serves across machines
  std::optional<Selector> selector_;           // on one machine
  std::optional<NetworkModel> network_model_;  // on several
  bool has_routes_ = false;
  bool has_priced_rounding_ = false;
  std::array<topo::Medium, kMostRanks> media_{};
  uint64_t connected_ = 0;  // a bit for each rank
  uint32_t most_blocks_ = 1, most_blocks_alone_ = 1;

 public:
  Order order;
  LongLists long_lists;
  // Peers' windows by rank and row, and those that wait for a quiet moment to be closed.
  std::map<std::pair<int, int>, OpenedMemory> peer_windows;
  std::vector<OpenedMemory> dropped_windows;
  std::optional<Paths> paths;
  std::unique_ptr<FarPaths> far_paths;  // null on one machine

  // Of the latest call.
  Stream checked_stream = nullptr;
  Tag latest_tag = 0;
  bool latest_was_small = false;
  int latest_peer = -1;  // of a send or a receive
  uint32_t latest_blocks = 0;
  uint32_t transfers = 0;  // numbers the sends and receives
};

}  // namespace sennit::gpu
