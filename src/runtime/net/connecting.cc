// The part of Network that makes and answers the calls for links.
#include <algorithm>
#include <cmath>

#include "base/log.h"
#include "base/wait.h"
#include "runtime/net/network.h"

namespace sennit::net {
namespace {

constexpr int kMostCallers = 8;
constexpr double kSecondsToReach = 20;

// A listener's answers to a call for a link.
constexpr std::string_view kWelcome = "welcome", kNotYet = "not yet";

}  // namespace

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

Dialled Network::call_on(int peer, const Credentials& credentials, const Claim& claim, double seconds) {
  const Contact& contact = setup_.contacts[peer];
  return net::dial({contact.places(usable_interfaces()), contact.station, credentials, claim, "", kSecondsToReach},
                   {now_seconds() + seconds, &cancel_});
}

Dialled Network::call_on(int peer, Errand errand, uint32_t channel) {
  return call_on(peer, setup_.credentials, {.from = setup_.rank, .to = peer, .errand = errand, .channel = channel},
                 setup_.timeout_seconds);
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
  if (claim.errand == Errand::kProbe) return {encode_standing(board_.standing(setup_.rank))};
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
  const std::vector<int> silent = take_roll(0);
  const Condition condition = board_.standing(peer).condition;
  if (board_.is_gone(peer)) return;
  if (condition == Condition::kAbsent) {
    return board_.publish_failure(
        {SENNIT_ERROR_REMOTE,
         fmt::format("rank {} cannot connect to {}, which has died, exited or freed the communicator. See its output.",
                     setup_.rank, board_.describe(peer)),
         {peer}});
  }
  if (condition == Condition::kStopped)
    return board_.publish_failure(
        {SENNIT_ERROR_TIMEOUT,
         fmt::format("rank {} cannot connect to {}, which is stopped. Continue it, or raise SENNIT_TIMEOUT.",
                     setup_.rank, board_.describe(peer)),
         {peer}});
  if (condition == Condition::kUnreachable) return board_.publish_failure(describe_partition(peer, silent));
  const std::string cause = without_full_stop(error.what());
  const bool is_remote = error.status() == SENNIT_ERROR_REMOTE || error.status() == SENNIT_ERROR_TIMEOUT;
  board_.publish_failure({is_remote ? error.status() : SENNIT_ERROR_SYSTEM,
                          fmt::format("rank {} cannot connect to {}: {}.", setup_.rank, board_.describe(peer), cause),
                          {peer}});
}

}  // namespace sennit::net
