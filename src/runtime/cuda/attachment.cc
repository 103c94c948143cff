#include "runtime/cuda/attachment.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/log.h"
#include "base/settings.h"
#include "base/wait.h"
#include "control/offer.h"
#include "kernels/host/float_environment.h"
#include "runtime/cuda/far_paths.h"
#include "runtime/cuda/routing.h"
#include "topology/detect/placement.h"

namespace sennit::gpu {
namespace {

constexpr size_t kProgramsOffset = round_up(sizeof(RankState), 128);
// Each is a connection to each peer.
constexpr uint32_t kMostChannelsAcrossMachines = 8;
constexpr size_t kRowsBytes = kMostWindows * sizeof(WindowRow);
constexpr uint64_t kLarge = 1 << 20;

class SocketCourier final : public Courier {
 public:
  SocketCourier(const Board& board, double timeout_seconds) : board_(board), timeout_seconds_(timeout_seconds) {}

  void offer(const Descriptor& file, Token (&ticket)[2]) override {
    offer_.emplace(file);
    ticket[0] = offer_->ticket().name;
    ticket[1] = offer_->ticket().secret;
  }
  Descriptor fetch(int peer, const Token (&ticket)[2]) override {
    return redeem({ticket[0], ticket[1]}, peer, now_seconds() + timeout_seconds_, &board_);
  }

 private:
  const Board& board_;  // only while the communicator lives
  double timeout_seconds_;
  std::optional<Offer> offer_;
};

}  // namespace

Attachment::Attachment(int rank_number, int rank_count, int device_number, const Options& options,
                       std::shared_ptr<shm::Segment> shared, Board& board, const RankGraph& graph,
                       net::Network* network)
    : rank(rank_number),
      size(rank_count),
      device(device_number),
      segment(std::move(shared)),
      cards(reinterpret_cast<Card*>(segment->front() + Board::bytes_for(size)), size),
      layout(layout_for(size, budget_for_regions(options.cuda_memory_mib))),
      entries_(board.shared_entries()),
      info_(driver().prepare_device(device)),
      home_(home_of(size, info_)),
      programs_(rank, size, kProgramsOffset, options.reproducible && network != nullptr ? &graph : nullptr),
      state_offset_(size * layout.region_bytes()),
      rows_offset_(state_offset_ + kProgramsOffset + programs_.tables().size() +
                   Programs::most_routed_bytes(size, most_rings(size, layout), network != nullptr)),
      memory_bytes_(rows_offset_ + kRowsBytes),
      memory_(driver().allocate(memory_bytes_)),
      monitor_(sizeof(Monitor), placer()),
      stream_(driver().create_stream()),
      agreed_{size, layout, 1, false, options.algorithm, options.protocol},
      round_once_(options.round_once),
      keeps_order_(options.reproducible && has_several_orders(size)),
      tuning_(options.gpu_tuning),
      graph_(graph),
      order(segment.get(), device, options.cuda_graph_mixing) {
  const auto fresh = std::make_unique<RankState>();
  fresh->layout = layout;
  fresh->monitor = monitor_.on_device();
  fresh->rank = rank;
  copy(state(), fresh.get(), sizeof(RankState));
  upload_programs(0);

  Card& card = cards[rank];
  card.process = process_token();
  card.gpu = info_.uuid;
  card.device = device;
  card.resident_blocks = info_.resident_blocks;
  card.most_blocks = options.cuda_blocks;
  card.memory_mib = options.cuda_memory_mib;
  card.allows_p2p = options.cuda_p2p;
  write_site(survey(rank, size, info_), card);
  paths.emplace(rank, cards, layout, base(), stream_.get(), placer(),
                std::make_unique<SocketCourier>(board, options.timeout_seconds));
  if (network != nullptr) {
    network_model_ = NetworkModel::of(graph);
    // The proxy carries no packets.
    if (agreed_.protocol != Protocol::kDirect) agreed_.protocol = Protocol::kStaged;
    const int far_peers = size - static_cast<int>(graph.machines[graph.machine_of(rank)].size());
    far_paths = std::make_unique<FarPaths>(
        FarPaths::Setup{rank, far_peers, layout, info_.bus_id, options.gpu_direct, stream_.get(), placer(),
                        [home = home_, number = device] {
                          topo::keep_thread_on(home);
                          driver().stay_on(number);  // a transport may call CUDA
                        }},
        *network);
  }
  log(LogLevel::kInfo, "rank {} is on CUDA device {} ({}): {} channels, {} KiB slots, {} MiB.", rank, device,
      info_.name, layout.channels, layout.slot_bytes >> 10, memory_bytes_ >> 20);
}

Attachment::~Attachment() = default;

bool Attachment::connect(int peer) {
  if (is_connected(peer)) return true;
  if (spans_machines() && !graph_.share_machine(rank, peer)) {
    const std::optional<Neighbour> proxied = far_paths->advance(peer);
    if (!proxied) return false;
    paths->adopt(peer, *proxied);
  }
  if (!paths->advance(peer)) return false;
  copy(reinterpret_cast<std::byte*>(state()) + offsetof(RankState, neighbours) + peer * sizeof(Neighbour),
       &paths->neighbour(peer), sizeof(Neighbour));
  connected_ |= uint64_t{1} << peer;
  if (paths->kind(peer) >= PathKind::kHost) {
    media_[peer] = topo::Medium::kHostMemory;
  } else if (cards[peer].gpu == cards[rank].gpu) {
    media_[peer] = topo::Medium::kSameGpu;
  } else {
    media_[peer] =
        read_site(cards[rank]).has_nvlink_to(read_site(cards[peer])) ? topo::Medium::kNvlink : topo::Medium::kPcie;
  }
  count_blocks();
  return true;
}

uint32_t Attachment::blocks_for(const Card& card, bool holds_all_ranks) const {
  const auto sharers = static_cast<uint32_t>(std::count_if(
      cards.begin(), cards.end(), [&](auto& other) { return other.is_present && other.gpu == card.gpu; }));
  const uint32_t share = card.resident_blocks / sharers;
  const uint32_t usual = holds_all_ranks ? share : std::min(kUsualBlocks, share / 2);
  return std::max(1U, card.most_blocks != 0 ? std::min(card.most_blocks, share) : usual);
}

void Attachment::count_blocks() {
  most_blocks_ = blocks_for(cards[rank], false);
  most_blocks_alone_ = blocks_for(cards[rank], true);
  if (std::popcount(connected_) < size) return;
  if (spans_machines()) {
    order.rule_out_joint_launches();
    agreed_.channels = std::min(layout.collective_channels, kMostChannelsAcrossMachines);
    return;
  }
  agreed_.all_local = size == 1 || std::all_of(cards.begin(), cards.end(),
                                               [&](const Card& card) { return card.is_local_to(cards[rank]); });
  if (!is_joinable()) order.rule_out_joint_launches();
  agreed_.channels = layout.collective_channels;
  for (const Card& card : cards) agreed_.channels = std::min(agreed_.channels, blocks_for(card, agreed_.all_local));
}

void Attachment::lay_routes() {
  const host::DefaultFloatEnvironment same_on_all_ranks;
  std::vector<RankGraph> rings{graph_};
  if (!spans_machines()) {
    // A ring beyond the blocks would only take turns with the others.
    const Routing routing = Routing::of(cards, std::min(most_rings(size, layout), static_cast<int>(agreed_.channels)));
    if (rank == 0 && size > 1) log(LogLevel::kInfo, "GPU rings over ranks:{}.", routing.describe());
    rings = routing.rings;
    selector_.emplace(agreed_, routing.capacity, tuning_, round_once_, keeps_order_);
  }
  const size_t uploaded = programs_.tables().size();
  programs_.add_routed(rings);
  upload_programs(uploaded);
  has_routes_ = true;
}

Algorithm Attachment::choose_across_machines(const CallShape& shape) const {
  const bool in_order = keeps_order_ && depends_on_order(shape);
  if (const std::optional<Algorithm> forced = forced_for(shape.collective, in_order, agreed_.algorithm)) return *forced;
  const NetworkModel& model = network_model_.value();
  const auto bytes = static_cast<double>(shape.uneven ? kLarge : shape.bytes);
  // A message of several blocks would send the gaps between them, so it does not halve.
  return in_order ? model.cheapest_in_order(shape.collective, bytes, static_cast<int>(growth_of(shape.type)))
                  : model.cheapest(shape.collective, bytes, round_once_ && is_narrow_float(shape.type), false);
}

Choice Attachment::choose(const CallShape& shape) {
  if (spans_machines()) return {choose_across_machines(shape), agreed_.protocol.value()};
  if (rank == 0 && is_narrow_float(shape.type) && shape.bytes >= kLarge && !std::exchange(has_priced_rounding_, true)) {
    if (const std::optional<double> price = selector_.value().price_of_rounding_once(shape)) {
      log(LogLevel::kWarn,
          "on these GPUs' links, a large {} of {} is predicted to be {:.1f} times as fast with {}=0, which rounds at "
          "each hop.",
          name_of(shape.collective), name_of(shape.type), *price, kRoundOnceSetting.name);
    }
  }
  return selector_.value().choose(shape);
}

void Attachment::upload_programs(size_t from) const {
  const std::vector<std::byte>& tables = programs_.tables();
  const size_t start = state_offset_ + kProgramsOffset;
  if (start + tables.size() > rows_offset_) {
    fail(SENNIT_ERROR_INTERNAL, "the programs of rank {} of {} outgrew their room. Please report this.", rank, size);
  }
  copy(base() + start + from, tables.data() + from, tables.size() - from);
}

Placer Attachment::placer() const {
  return [this](std::byte* start, size_t bytes) { topo::prefer_memory_of(home_, start, bytes); };
}

Agreed Attachment::agreed_with(int peer) const {
  Agreed agreed = agreed_;
  agreed.channels = layout.channels - layout.collective_channels;
  agreed.all_local = paths->kind(peer) == PathKind::kLocal;
  return agreed;
}

void Attachment::copy(void* to, const void* from, size_t bytes) const {
  driver().copy(to, from, bytes, stream_.get());
  driver().synchronize(stream_.get());
}

bool Attachment::is_idle() const noexcept {
  try {
    return order.is_idle();
  } catch (...) {
    return true;
  }
}

bool Attachment::is_used_by_peers(bool only_other_processes) const {
  for (int peer = 0; peer < size; ++peer) {
    const Card& card = cards[peer];
    if (card.stage[rank] == Stage::kUntouched || card.has_let_go || entries_[peer].lifeline.owner_died()) continue;
    if (!only_other_processes || card.process != process_token()) return true;
  }
  return false;
}

}  // namespace sennit::gpu
