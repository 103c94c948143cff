#include "runtime/net/network.h"

#include <algorithm>

#include "base/wait.h"
#include "control/net/rank_tree.h"

namespace sennit::net {
namespace {

// For data that took another way than the news of its sender's end.
constexpr double kSecondsForLateData = 0.3;

}  // namespace

Network::Network(Setup setup, Board& board)
    : setup_(std::move(setup)),
      board_(board),
      herald_(board, setup_.rank, static_cast<int>(setup_.contacts.size()), seconds_to_cut_off(),
              [this](std::optional<int> cut_off) { tick(cut_off); }) {
  door_.emplace(setup_.station, setup_.credentials, setup_.rank,
                [this](const Claim& claim, std::string_view) { return receive(claim); });
  board_.on_failure([this] { herald_.wake(); });
}

Network::~Network() {
  close();
  board_.on_failure(nullptr);
}

void Network::join_tree() {
  const int parent = RankTree(setup_.rank, static_cast<int>(setup_.contacts.size())).parent;
  if (parent < 0) return;
  Dialled dialled = call_on(parent, Errand::kWatch, 0);
  if (!dialled) {
    fail(SENNIT_ERROR_SYSTEM, "rank {} cannot reach {} ({}). Check the firewall, SENNIT_PORTS and SENNIT_INTERFACES.",
         setup_.rank, board_.describe(parent), dialled.trouble);
  }
  herald_.adopt(parent, std::move(dialled.socket));
}

bool Network::is_drained() {
  std::set<const Wire*> hopeless;
  std::vector<Wire*> open;
  std::unique_lock lock(mutex_);
  for (auto& [key, ends] : links_) {
    if (board_.is_gone(key.first) || !ends.wire.trouble().empty()) {
      hopeless.insert(&ends.wire);
    } else if (ends.wire.is_open()) {
      open.push_back(&ends.wire);
    }
  }
  Proxy* proxy = proxy_.get();
  lock.unlock();
  if (proxy != nullptr && !proxy->is_flushed([&](const Wire& wire) { return hopeless.contains(&wire); })) return false;
  return std::ranges::count_if(open, [](Wire* wire) { return !wire->drain(); }) == 0;
}

void Network::drain(const std::function<void()>& meanwhile) {
  const double deadline = now_seconds() + setup_.timeout_seconds;
  const auto must_stop = [&] { return board_.failed() || now_seconds() > deadline; };
  const auto is_done = [&] {
    if (is_drained()) return true;
    meanwhile();
    return false;
  };
  if (!must_stop()) poll_until(is_done, must_stop);
}

void Network::halt() {
  for (Ends* ends : links_with(std::nullopt)) ends->wire.close();
}

void Network::close() {
  {
    const std::lock_guard lock(mutex_);
    if (std::exchange(is_closed_, true)) return;
  }
  door_.reset();
  cancel_.ring();
  for (Chore& chore : chores_) chore.thread.join();
  if (proxy_ != nullptr) proxy_->stop();
  herald_.close();
  halt();
}

Network::Ends& Network::link(int peer, uint32_t channel) {
  const std::lock_guard lock(mutex_);
  return link_locked({peer, channel});
}

Network::Ends& Network::link_locked(const Key& key) {
  Ends& ends = links_[key];
  if (key.second < kChannelCount && !ends.host) ends.host.emplace(ends.wire, key.first, setup_.slot_bytes, sendables_);
  return ends;
}

std::vector<Network::Ends*> Network::links_with(std::optional<int> peer) {
  const std::lock_guard lock(mutex_);
  std::vector<Ends*> found;
  for (auto entry = links_.lower_bound({peer.value_or(0), 0}); entry != links_.end(); ++entry) {
    if (peer && entry->first.first != *peer) break;
    found.push_back(&entry->second);
  }
  return found;
}

FarLink& Network::host_link(int peer, int channel) {
  dial(peer, channel);
  return link(peer, channel).host.value();
}

void Network::remove_window(const std::byte* start, size_t bytes) {
  sendables_.remove(start, bytes);
  for (Ends* ends : links_with(std::nullopt)) {
    if (ends->host) ends->host->review_windows();
  }
}

size_t Network::memory_bytes() {
  size_t bytes = 0;
  for (const Ends* ends : links_with(std::nullopt)) bytes += ends->host ? ends->host->memory_bytes() : 0;
  return bytes;
}

Proxy& Network::serve_gpu(const gpu::Layout& layout, Remoteness remoteness, std::function<void()> on_proxy_start) {
  const std::lock_guard lock(mutex_);
  gpu_remoteness_ = std::move(remoteness);
  gpu_trial_bytes_ = size_t{2} * kLinkDepth * layout.slot_stride();
  proxy_ = std::make_unique<Proxy>(layout, board_.failure_word(), std::move(on_proxy_start),
                                   [this](const std::string& text) {
                                     board_.publish_failure({SENNIT_ERROR_SYSTEM, "a GPU's network link " + text});
                                   });
  return *proxy_;
}

bool Network::expects_data_from(int peer) {
  const bool is_fresh = now_seconds() < herald_.gone_since(peer) + kSecondsForLateData;
  const std::vector<Ends*> links = links_with(peer);
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(links, [&](Ends* ends) {
    // A socket tells of its end only after its last byte.
    return ends->is_negotiating || (ends->wire.is_open() && is_fresh) ||
           (ends->wire.awaits_data() && ends->wire.transport().has(SENNIT_TRANSPORT_USES_SOCKET));
  });
}

std::string Network::trouble_with(int peer) {
  for (Ends* ends : links_with(peer)) {
    if (std::string trouble = ends->wire.trouble(); !trouble.empty()) return trouble;
  }
  return "";
}

}  // namespace sennit::net
