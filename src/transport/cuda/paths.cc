#include "transport/cuda/paths.h"

#include <cstring>

#include "base/error.h"
#include "base/log.h"

namespace sennit::gpu {
namespace {

// Differs for each pair of processes and ranks, so that other memory does not pass for it.
Probe expected_probe(const Card& owner, int writer) {
  const uint64_t salt = owner.regions + writer;
  return {{owner.process.high + salt, owner.process.low - salt}, {~owner.process.low + salt, ~owner.process.high}};
}

Probe fresh_probe(const Card& owner, int writer) {
  Probe probe = expected_probe(owner, writer);
  probe.written_by_peer[0] = probe.written_by_peer[1] = 0;
  return probe;
}

}  // namespace

Paths::Paths(int rank, std::span<Card> cards, const Layout& layout, std::byte* regions, Stream stream,
             std::unique_ptr<Courier> courier)
    : rank_(rank),
      cards_(cards),
      own_(cards[rank]),
      layout_(layout),
      stream_(stream),
      paths_(cards.size()),
      courier_(std::move(courier)) {
  own_.regions = reinterpret_cast<uint64_t>(regions);
  std::vector<Probe> probes(cards.size());
  for (int peer = 0; peer < static_cast<int>(cards.size()); ++peer) {
    if (peer == rank) continue;
    std::byte* region = regions + peer * layout.region_bytes();
    probes[peer] = fresh_probe(own_, peer);
    driver().clear(region, layout.zeroed_bytes(), stream);
    driver().copy(region + layout.probe(), &probes[peer], sizeof(Probe), stream);
  }
  driver().synchronize(stream);
  const Attempt<IpcHandle> shared = driver().share(own_.regions);
  own_.handle = shared.value;
  own_.has_handle = shared.refusal == nullptr;
  paths_[rank].kind = PathKind::kLocal;
  paths_[rank].neighbour = {region_for(rank, own_.regions), 0, true};
  own_.is_present = true;
}

bool Paths::advance(int peer) {
  if (kind(peer) != PathKind::kNone) return true;
  const Card& theirs = cards_[peer];
  if (!theirs.is_present) return false;
  std::atomic<Stage>& stage = own_.stage[peer];
  if (stage == Stage::kUntouched) {
    if (theirs.memory_mib != own_.memory_mib) {
      fail(SENNIT_ERROR_MISMATCH, "rank {} has SENNIT_CUDA_MEMORY {}, and rank {} has {}. Set it alike on every rank.",
           rank_, own_.memory_mib, peer, theirs.memory_mib);
    }
    stage = Stage::kOpening;
    if (theirs.is_withdrawn) return false;
    const std::string refusal = reach(peer);
    if (!refusal.empty()) {
      log(LogLevel::kInfo, "rank {} cannot use the GPU memory of rank {}: {}. Falling back to pinned host memory.",
          rank_, peer, refusal);
    }
    stage = refusal.empty() ? Stage::kReaches : Stage::kCannotReach;
  }
  const Stage their_stage = theirs.stage[rank_];
  if (stage < Stage::kReaches || their_stage < Stage::kReaches) return false;
  if (stage == Stage::kReaches && their_stage == Stage::kReaches) {
    return settle(peer, own_.is_beside(theirs)           ? PathKind::kLocal
                        : own_.process == theirs.process ? PathKind::kPeer
                                                         : PathKind::kIpc);
  }
  if (stage < Stage::kOffersHost) {
    offer_host_region(peer);
    stage = Stage::kOffersHost;
  }
  if (their_stage < Stage::kOffersHost) return false;
  if (stage < Stage::kMappedHost) {
    map_host_region(peer);
    stage = Stage::kMappedHost;
  }
  // The offer ends with this rank's communicator, so the peer must have taken it up.
  return their_stage == Stage::kMappedHost && settle(peer, PathKind::kHost);
}

std::string Paths::reach(int peer) {
  const Card& theirs = cards_[peer];
  if (!own_.allows_p2p || !theirs.allows_p2p) return "SENNIT_CUDA_P2P is 0";
  Path& path = paths_[peer];
  uint64_t regions = theirs.regions;
  if (own_.process != theirs.process) {
    if (!theirs.has_handle) return "CUDA IPC is not available to that rank";
    const Attempt<void*> opened = driver().open(theirs.handle);
    if (opened.refusal != nullptr) return fmt::format("CUDA IPC failed ({})", opened.refusal);
    path.opened.reset(opened.value);
    regions = reinterpret_cast<uint64_t>(opened.value);
  } else if (!own_.is_beside(theirs)) {
    if (const char* refusal = driver().enable_peer(theirs.device).refusal) return refusal;
  }
  path.neighbour = {region_for(peer, own_.regions), region_for(rank_, regions), own_.is_beside(theirs)};
  std::string refusal = test(path.neighbour.outbox, peer);
  if (!refusal.empty()) {
    log(LogLevel::kWarn,
        "rank {} has peer access to the GPU of rank {}, but {}. Check for PCIe ACS or an IOMMU between them.", rank_,
        peer, refusal);
  }
  return refusal;
}

// Kernels do it, since a copy engine may take another route. The read of the owner's words shows that reads reach the
// owner's memory, and so the reading back shows that writes do.
std::string Paths::test(uint64_t region, int owner) {
  const Probe expected = expected_probe(cards_[owner], rank_);
  constexpr size_t kHalf = sizeof(Probe) / 2;
  const uint64_t there = region + layout_.probe(), here = region_for(rank_, own_.regions) + layout_.probe();
  const Probe start[2] = {expected, {}};
  driver().copy(reinterpret_cast<void*>(here), start, sizeof start, stream_);
  for (const ProbeCopy copy : {ProbeCopy{here + kHalf, there + kHalf}, ProbeCopy{there, here + 2 * kHalf},
                               ProbeCopy{there + kHalf, here + 3 * kHalf}}) {
    driver().launch(Kernel::kProbe, {1, 1, 1, false}, &copy, stream_);
  }
  Probe seen{};
  driver().copy(&seen, reinterpret_cast<void*>(here + sizeof(Probe)), sizeof seen, stream_);
  driver().synchronize(stream_);
  if (std::memcmp(seen.written_by_owner, expected.written_by_owner, kHalf) != 0) return "a test read wrong data";
  if (std::memcmp(seen.written_by_peer, expected.written_by_peer, kHalf) != 0) return "a test's write was lost";
  return {};
}

void Paths::offer_host_region(int peer) {
  if (!host_file_) {
    host_file_ = create_shared_memory("sennit-gpu-links", cards_.size() * layout_.region_bytes());
    courier_->offer(host_file_, own_.host_ticket);
  }
  PinnedMemory& inbox = paths_[peer].host_inbox = {host_file_, region_for(peer, 0), layout_.region_bytes()};
  const Probe probe = fresh_probe(own_, peer);
  std::memcpy(inbox.on_host() + layout_.probe(), &probe, sizeof probe);
}

void Paths::map_host_region(int peer) {
  Path& path = paths_[peer];
  path.host_outbox = {courier_->fetch(peer, cards_[peer].host_ticket), region_for(rank_, 0), layout_.region_bytes()};
  path.neighbour = {path.host_inbox.on_device(), path.host_outbox.on_device(), false};
  if (const std::string refusal = test(path.neighbour.outbox, peer); !refusal.empty()) {
    fail(SENNIT_ERROR_DEVICE,
         "the GPU of rank {} cannot use pinned host memory: {}. Check its driver, and the machine's IOMMU.", rank_,
         refusal);
  }
}

bool Paths::settle(int peer, PathKind kind) {
  paths_[peer].kind = kind;
  log(LogLevel::kInfo, "rank {} reaches rank {} by {}.", rank_, peer, kPathNames[static_cast<int>(kind)]);
  return true;
}

void Paths::close_peer_memory() {
  for (Path& path : paths_) path.opened.reset();
}

}  // namespace sennit::gpu
