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
  probe.written_by_peer = {};
  return probe;
}

}  // namespace

Paths::Paths(int rank, std::span<Card> cards, const Layout& layout, std::byte* regions, Stream stream, Placer place,
             std::unique_ptr<Courier> courier)
    : rank_(rank),
      cards_(cards),
      own_(cards[rank]),
      layout_(layout),
      stream_(stream),
      place_(std::move(place)),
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
    stage = judge(peer, reach(peer), Stage::kProbed);
  }
  const Stage their_stage = theirs.stage[rank_];
  if (stage == Stage::kProbed && their_stage >= Stage::kProbed) {
    stage =
        their_stage >= Stage::kCannotReach ? Stage::kCannotReach : judge(peer, check_arrival(peer), Stage::kReaches);
  }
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
  if (their_stage < Stage::kMappedHost) return false;
  require_host_path(check_arrival(peer));
  return settle(peer, PathKind::kHost);
}

bool Paths::has_tried_all(int rank) const {
  for (int peer = 0; peer < static_cast<int>(cards_.size()); ++peer) {
    if (peer != rank && cards_[rank].stage[peer] < Stage::kReaches) return false;
  }
  return true;
}

Stage Paths::judge(int peer, const Refusal& refusal, Stage if_none) const {
  if (refusal.text.empty()) return if_none;
  log(refusal.is_a_fault ? LogLevel::kWarn : LogLevel::kInfo,
      "rank {} cannot share GPU memory with rank {}: {}. Falling back to pinned host memory.{}", rank_, peer,
      refusal.text, refusal.is_a_fault ? " Check for PCIe ACS or an IOMMU between their GPUs." : "");
  return Stage::kCannotReach;
}

Paths::Refusal Paths::reach(int peer) {
  const Card& theirs = cards_[peer];
  if (!own_.allows_p2p || !theirs.allows_p2p) return {"SENNIT_CUDA_P2P is 0"};
  Path& path = paths_[peer];
  uint64_t regions = theirs.regions;
  if (own_.process != theirs.process) {
    if (!theirs.has_handle) return {"CUDA IPC is not available to that rank"};
    const Attempt<void*> opened = driver().open(theirs.handle);
    if (opened.refusal != nullptr) return {fmt::format("CUDA IPC failed ({})", opened.refusal)};
    path.opened.reset(opened.value);
    regions = reinterpret_cast<uint64_t>(opened.value);
  } else if (!own_.is_beside(theirs)) {
    if (const char* refusal = driver().enable_peer(theirs.device).refusal) return {refusal};
  }
  path.neighbour = {region_for(peer, own_.regions), region_for(rank_, regions), own_.is_beside(theirs)};
  return probe(peer);
}

// Kernels do it, since a copy engine may take another route.
Paths::Refusal Paths::probe(int peer) {
  const Probe expected = expected_probe(cards_[peer], rank_);
  const uint64_t there = paths_[peer].neighbour.outbox + layout_.probe();
  const uint64_t here = region_for(rank_, own_.regions) + layout_.probe();
  Probe seen = expected;
  seen.written_by_owner = {};
  driver().copy(reinterpret_cast<void*>(here), &seen, sizeof seen, stream_);
  constexpr size_t kSecond = offsetof(Probe, written_by_peer);
  for (const ProbeCopy copy : {ProbeCopy{there, here}, ProbeCopy{here + kSecond, there + kSecond}}) {
    driver().launch(Kernel::kProbe, {1, 1, 1, false}, &copy, stream_);
  }
  if (read_probe(here).written_by_owner == expected.written_by_owner) return {};
  return {"a test read wrong data", true};
}

// A writer may see a store that never arrives, so the owner looks.
Paths::Refusal Paths::check_arrival(int peer) {
  const Probe seen = read_probe(paths_[peer].neighbour.inbox + layout_.probe());
  if (seen.written_by_peer == expected_probe(own_, peer).written_by_peer) return {};
  return {"a test's write was lost", true};
}

Probe Paths::read_probe(uint64_t address) const {
  Probe seen{};
  driver().copy(&seen, reinterpret_cast<void*>(address), sizeof seen, stream_);
  driver().synchronize(stream_);
  return seen;
}

void Paths::require_host_path(const Refusal& refusal) const {
  if (refusal.text.empty()) return;
  fail(SENNIT_ERROR_DEVICE, "rank {} cannot use pinned host memory from its GPU: {}. Check the driver and the IOMMU.",
       rank_, refusal.text);
}

void Paths::offer_host_region(int peer) {
  if (!host_file_) {
    host_file_ = create_shared_memory("sennit-gpu-links", cards_.size() * layout_.region_bytes());
    courier_->offer(host_file_, own_.host_ticket);
  }
  PinnedMemory& inbox = paths_[peer].host_inbox = {host_file_, region_for(peer, 0), layout_.region_bytes(), place_};
  const Probe fresh = fresh_probe(own_, peer);
  std::memcpy(inbox.on_host() + layout_.probe(), &fresh, sizeof fresh);
}

void Paths::map_host_region(int peer) {
  Path& path = paths_[peer];
  path.host_outbox = {courier_->fetch(peer, cards_[peer].host_ticket), region_for(rank_, 0), layout_.region_bytes()};
  path.neighbour = {path.host_inbox.on_device(), path.host_outbox.on_device(), false};
  require_host_path(probe(peer));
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
