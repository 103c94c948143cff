#include "runtime/net/network.h"

#include <algorithm>
#include <cmath>

#include "base/log.h"
#include "base/wait.h"
#include "control/net/rank_tree.h"

namespace sennit::net {
namespace {

constexpr int kMostCallers = 8;
constexpr double kSecondsToReach = 20, kLongestSilence = 60;
// For data that took another way than the news of its sender's end.
constexpr double kSecondsForLateData = 0.3;

// A listener's answers to a call for a link.
constexpr std::string_view kWelcome = "welcome", kNotYet = "not yet";

}  // namespace

Network::Network(Setup setup, Board& board)
    : setup_(std::move(setup)),
      board_(board),
      herald_(board, setup_.rank, static_cast<int>(setup_.contacts.size()),
              std::clamp(setup_.timeout_seconds / 2, 2.0, kLongestSilence), [this] {
                for (Ends* ends : links_with(std::nullopt)) {
                  if (ends->host) ends->wire.tend();
                }
              }) {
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

void Network::drain() {
  const double deadline = now_seconds() + setup_.timeout_seconds;
  const auto is_drained = [&] {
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
    if (proxy != nullptr && !proxy->is_flushed([&](const Wire& wire) { return hopeless.contains(&wire); }))
      return false;
    return std::ranges::count_if(open, [](Wire* wire) { return !wire->drain(); }) == 0;
  };
  const auto must_stop = [&] { return board_.failed() || now_seconds() > deadline; };
  if (!must_stop()) poll_until(is_drained, must_stop);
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

void Network::inquire(int peer, double seconds_to_wait) {
  herald_.knows(peer) ? herald_.ask(peer, seconds_to_wait) : dial(peer, kNoChannel);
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

// ---- Connecting ----

void Network::dial(int peer, uint32_t channel) {
  const std::lock_guard lock(mutex_);
  Ends& ends = link_locked({peer, channel});
  if (is_closed_ || ends.is_queued || ends.is_answered) return;
  if (callers_ < kMostCallers) {
    start_chore_locked([this] { work_off_calls(); });
    ++callers_;
  }
  calls_.emplace_back(peer, channel);
  ends.is_queued = true;
}

void Network::start_chore_locked(std::function<void()> work) {
  chores_.remove_if([](Chore& chore) {
    if (!chore.is_done) return false;
    chore.thread.join();
    return true;
  });
  std::list<Chore> added(1);
  added.front().thread = start_thread("sennit-connect", [&chore = added.front(), work = std::move(work)] {
    try {
      work();
    } catch (const std::bad_alloc&) {  // it could not even be reported; the call that waits times out
    }
    chore.is_done = true;
  });
  chores_.splice(chores_.end(), added);
}

void Network::work_off_calls() {
  std::unique_lock lock(mutex_);
  for (double pause = 1e-3; !calls_.empty() && !is_closed_ && !board_.failed();) {
    const Key key = calls_.front();
    calls_.pop_front();
    lock.unlock();
    bool is_over = true;
    try {
      is_over = call(key);
    } catch (...) {
      report(key.first, current_error());
    }
    if (!is_over) Patience{now_seconds() + (pause = std::min(2 * pause, 0.05)), &cancel_}.poll({}, now_seconds() + 1);
    lock.lock();
    if (!is_over) calls_.push_back(key);
  }
  --callers_;
}

Dialled Network::call_on(int peer, Errand errand, uint32_t channel) {
  const Contact& contact = setup_.contacts[peer];
  const Dialling dialling{contact.places(usable_interfaces()),
                          contact.station,
                          setup_.credentials,
                          Claim{.from = setup_.rank, .to = peer, .errand = errand, .channel = channel},
                          "",
                          kSecondsToReach};
  return net::dial(dialling, {now_seconds() + setup_.timeout_seconds, &cancel_});
}

// False if the call is to be made again later.
bool Network::call(const Key& key) {
  const int peer = key.first;
  Ends& ends = link(peer, key.second);
  const auto is_answered = [&] {
    const std::lock_guard lock(mutex_);
    ends.is_calling = !ends.is_answered;
    return ends.is_answered;
  };
  const auto refuse = [](const Dialled& dialled) {
    fail(dialled.is_absent ? SENNIT_ERROR_REMOTE : SENNIT_ERROR_SYSTEM, "{}. {}", dialled.trouble,
         dialled.is_absent ? "It has died, exited or freed the communicator: see its output"
                           : "Check that machine, the firewall, SENNIT_PORTS and SENNIT_INTERFACES");
  };
  if (!herald_.knows(peer)) {
    Dialled watch = call_on(peer, Errand::kWatch, 0);
    if (watch) herald_.adopt(peer, std::move(watch.socket));
    if (!herald_.knows(peer)) refuse(watch);
  }
  if (key.second == kNoChannel || is_answered()) return true;
  Dialled dialled = call_on(peer, Errand::kLink, key.second);
  // The peer may have called meanwhile, done its part, and left.
  if (!dialled && !is_answered()) refuse(dialled);
  if (dialled.note != kWelcome) return dialled.note != kNotYet;
  const Contact& contact = setup_.contacts[peer];
  const auto dial_rail = [&](const IpAddress& address, double seconds) {
    const Claim claim{.from = setup_.rank, .to = peer, .errand = Errand::kRail, .channel = key.second};
    return net::dial(
        {{{address, static_cast<uint16_t>(contact.port)}}, contact.station, setup_.credentials, claim, "", seconds},
        {now_seconds() + setup_.timeout_seconds, &cancel_});
  };
  negotiate(key, [&](const Terms& terms) {
    return lead_negotiation(std::move(dialled.socket), terms,
                            {contact, dialled.address, setup_.place_in_machine, dial_rail});
  });
  return true;
}

Reply Network::receive(const Claim& claim) {
  const int peer = claim.from;
  if (peer < 0 || peer >= std::ssize(setup_.contacts) || peer == setup_.rank || claim.versions != Versions{} ||
      claim.channel >= kChannelCount + gpu::kMostChannels) {
    return {};
  }
  if (claim.errand == Errand::kWatch)
    return {"", [=, this](Descriptor socket) { herald_.adopt(peer, std::move(socket)); }};
  const Key key{peer, claim.channel};
  const std::lock_guard lock(mutex_);
  Ends& ends = link_locked(key);
  if (claim.errand == Errand::kRail) {
    return {"", [this, &ends](Descriptor socket) {
              const std::lock_guard again(mutex_);
              ends.rail = std::move(socket);
            }};
  }
  if (claim.errand != Errand::kLink || ends.is_answered || (ends.is_calling && setup_.rank < peer)) return {};
  if (!ends.host && proxy_ == nullptr) return {std::string(kNotYet)};
  ends.is_answered = ends.is_negotiating = true;
  return {std::string(kWelcome), [this, key, &ends](Descriptor socket) {
            const auto take_rail = [this, &ends] {
              const std::lock_guard again(mutex_);
              return std::exchange(ends.rail, {});
            };
            const std::lock_guard again(mutex_);
            if (is_closed_) return;
            start_chore_locked([=, this, line = std::make_shared<Descriptor>(std::move(socket))] {
              negotiate(key,
                        [&](const Terms& terms) { return follow_negotiation(std::move(*line), terms, take_rail); });
            });
          }};
}

void Network::negotiate(const Key& key, const std::function<Agreement(const Terms&)>& negotiation) {
  std::unique_lock lock(mutex_);
  Ends& ends = link_locked(key);
  ends.is_negotiating = true;
  const bool is_for_gpu = !ends.host;
  const Terms terms{setup_.rank,
                    key.first,
                    setup_.transports,
                    is_for_gpu ? gpu_remoteness_ : nullptr,
                    is_for_gpu ? gpu_trial_bytes_ : HostLink::bytes_for(setup_.slot_bytes),
                    {now_seconds() + setup_.timeout_seconds, &cancel_}};
  const bool is_first = announced_.emplace(key.first, is_for_gpu).second;
  lock.unlock();
  try {
    Agreement agreement = negotiation(terms);
    std::string routes;
    for (const auto& rail : agreement.rails) routes += (routes.empty() ? "" : " and ") + rail->route;
    log(is_first ? LogLevel::kInfo : LogLevel::kDebug, "rank {}{} reaches rank {} by {} ({}){}.", setup_.rank,
        is_for_gpu ? "'s GPU" : "", key.first, agreement.rails[0]->transport.name, routes, agreement.passed_over);
    ends.wire.open(std::move(agreement.rails), [&] {
      if (ends.host) ends.host->prepare();
    });
    if (board_.failed()) ends.wire.close();
  } catch (...) {
    report(key.first, current_error());
  }
  lock.lock();
  ends.is_negotiating = false;
}

void Network::report(int peer, const Error& error) {
  if (Patience{INFINITY, &cancel_}.is_spent()) return;
  herald_.ask(peer, 0.5);
  if (board_.is_gone(peer)) return;  // a call that needs it will say so
  std::string cause = error.what();
  if (cause.ends_with('.')) cause.pop_back();
  const bool is_remote = error.status() == SENNIT_ERROR_REMOTE || error.status() == SENNIT_ERROR_TIMEOUT;
  board_.publish_failure({is_remote ? error.status() : SENNIT_ERROR_SYSTEM,
                          fmt::format("rank {} cannot connect to {}: {}.", setup_.rank, board_.describe(peer), cause)});
}

}  // namespace sennit::net
