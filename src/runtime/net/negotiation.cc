#include "runtime/net/negotiation.h"

#include <algorithm>
#include <map>

#include "base/log.h"
#include "base/settings.h"
#include "base/wait.h"
#include "runtime/net/rail_choice.h"
#include "transport/net/trial.h"

namespace sennit::net {
namespace {

constexpr size_t kLongestStep = 64 << 10;
constexpr double kSecondsToConnect = 30, kSecondsToReachAnotherRail = 0.5;

// The leader's step. A text follows: the route, or at the end what was passed over.
struct Proposal {
  char transport[32];  // empty at the end
  int32_t device;
};

// A rail that fails costs seconds, so a process does not try it again for some time.
class FailedRails {
 public:
  static std::string find(const std::string& rail) {
    FailedRails& all = per_process<FailedRails>();
    const std::lock_guard lock(all.mutex_);
    std::erase_if(all.reasons_, [](const auto& entry) { return now_seconds() > entry.second.second; });
    const auto found = all.reasons_.find(rail);
    return found != all.reasons_.end() ? found->second.first : "";
  }
  static void add(const std::string& rail, const std::string& reason) {
    constexpr double kSecondsRemembered = 300;
    FailedRails& all = per_process<FailedRails>();
    const std::lock_guard lock(all.mutex_);
    all.reasons_[rail] = {reason, now_seconds() + kSecondsRemembered};
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::pair<std::string, double>> reasons_;
};

class Party {
 public:
  Party(Descriptor socket, const Terms& terms) : terms_(terms), line_(std::move(socket), kLongestStep) {}

 protected:
  void say(const std::string& body) { line_.send({FrameType::kStep, body}, terms_.patience); }
  std::string hear() {
    std::optional<Frame> frame = line_.receive(terms_.patience);
    if (frame && frame->type == FrameType::kStep) return std::move(frame->body);
    throw Error(line_.ending().empty() ? SENNIT_ERROR_TIMEOUT : SENNIT_ERROR_REMOTE,
                line_.ending().empty() ? "it stopped answering" : line_.ending());
  }

  std::vector<Offer> offers_of(const Transport& transport) const {
    std::vector<Offer> offers;
    for (const sennit_transport_device& device : transport.devices) {
      Offer offer{{},
                  static_cast<int32_t>(offers.size()),
                  terms_.remoteness ? terms_.remoteness(device) : 0,
                  device.network,
                  device.mbps,
                  {}};
      store_text(offer.transport, transport.name);
      store_text(offer.name, device.name);
      offers.push_back(offer);
    }
    return offers;
  }

  // Both ends, in step. Returns why the rail does not work, or adds it.
  std::string try_rail(const Transport& transport, int device, Descriptor socket, const std::string& route) {
    const auto must_stop = [&, limit = terms_.patience.at_most(kSecondsToConnect)] { return limit.is_spent(); };
    const uint64_t seed = Token::random().low;
    std::unique_ptr<Connection> rail;
    std::string from_peer;
    bool is_connected = false;
    const auto stage = [&](const std::function<std::string()>& work) -> std::string {
      std::string own;
      try {
        own = "+" + work();
      } catch (const Error& error) {
        own = fmt::format("-on rank {}, {}", terms_.rank, without_full_stop(error.what()));
      }
      say(own);
      // The peer's test may still need this end to answer.
      if (is_connected) poll_until([&] { return rail->poll(), line_.has_input(); }, must_stop);
      const std::string theirs = hear();
      from_peer = theirs.substr(std::min<size_t>(1, theirs.size()));
      if (own[0] != '+') return own.substr(1);
      return theirs.starts_with('+') ? "" : from_peer.empty() ? "it failed" : from_peer;
    };
    std::string reason = stage([&] {
      rail = std::make_unique<Connection>(transport, device, std::move(socket), route);
      return rail->address();
    });
    if (reason.empty()) {
      reason = stage([&] {
        if (!poll_until([&] { return rail->connect(from_peer); }, must_stop))
          throw Error(SENNIT_ERROR_TIMEOUT, "it did not connect");
        try_registering(*rail, terms_.trial_bytes);
        return bytes_of(seed);
      });
    }
    if (reason.empty()) {
      is_connected = true;
      reason = stage([&] {
        // A socket has carried the handshake already, so silence there means only that the peer is slow.
        const Patience limit =
            transport.has(SENNIT_TRANSPORT_USES_SOCKET) ? terms_.patience : terms_.patience.at_most(kSecondsForATrial);
        std::string_view theirs = from_peer;
        try_connection(*rail, seed, take<uint64_t>(theirs).value_or(0), [&] { return limit.is_spent(); });
        return "";
      });
    }
    if (reason.empty()) agreement_.rails.push_back(std::move(rail));
    return reason;
  }

  Agreement conclude() {
    if (!agreement_.rails.empty()) return std::move(agreement_);
    fail(SENNIT_ERROR_SYSTEM, "no transport works between them{}. Check {}", agreement_.passed_over,
         kTransportsSetting.name);
  }

  const Terms& terms_;
  Line line_;
  Agreement agreement_;
};

class Leader : Party {
 public:
  Leader(Descriptor socket, const Terms& terms, const Lead& lead) : Party(std::move(socket), terms), lead_(lead) {}

  Agreement run() {
    const std::string all_offers = hear();
    for (const Transport* transport : terms_.transports) {
      std::vector<Offer> theirs;
      for (std::string_view rest = all_offers; const auto offer = take<Offer>(rest);) {
        if (text_in(offer->transport) == transport->name) theirs.push_back(*offer);
      }
      const std::string reason = !transport->is_usable() ? without_full_stop(transport->refusal)
                                 : theirs.empty()        ? fmt::format("rank {} does not have it", terms_.peer)
                                 : transport->has(SENNIT_TRANSPORT_USES_SOCKET) ? try_interfaces(*transport)
                                                                                : try_devices(*transport, theirs);
      if (!agreement_.rails.empty()) break;
      agreement_.passed_over += fmt::format("; not {}: {}", transport->name, reason);
    }
    say(bytes_of(Proposal{}) + agreement_.passed_over);
    return conclude();
  }

 private:
  std::string propose(const Transport& transport, int device, int their_device, Descriptor socket,
                      const std::string& route) {
    Proposal proposal{{}, their_device};
    store_text(proposal.transport, transport.name);
    say(bytes_of(proposal) + route);
    return try_rail(transport, device, std::move(socket), route);
  }

  std::string unless_failed(const Transport& transport, const std::string& route, LogLevel level,
                            const std::function<std::string()>& attempt) {
    if (agreement_.rails.size() == kMostRails) return "";
    const std::string rail = fmt::format("{} {} {}", lead_.contact.socket_space, transport.name, route);
    std::string reason = FailedRails::find(rail);
    if (!reason.empty() || (reason = attempt()).empty()) return reason;
    log(level, "rank {} cannot use {} ({}) to rank {}: {}.", terms_.rank, transport.name, route, terms_.peer, reason);
    FailedRails::add(rail, reason);
    return reason;
  }

  std::string try_devices(const Transport& transport, const std::vector<Offer>& theirs) {
    const Pairing pairing = pair_devices(offers_of(transport), theirs, lead_.first_device);
    std::string first_reason;
    const auto try_pair = [&](const std::pair<Offer, Offer>& pair) {
      const std::string route = text_in(pair.first.name) + " to " + text_in(pair.second.name);
      const std::string reason = unless_failed(transport, route, LogLevel::kWarn, [&] {
        return propose(transport, pair.first.device, pair.second.device, {}, route);
      });
      if (first_reason.empty()) first_reason = reason;
    };
    std::ranges::for_each(pairing.together, try_pair);
    for (const auto& pair : pairing.last_resort) {
      if (agreement_.rails.empty()) try_pair(pair);
    }
    return first_reason;
  }

  std::string try_interfaces(const Transport& transport) {
    const std::vector<SocketRail> rails =
        pair_interfaces(usable_interfaces(), lead_.contact.interfaces(), lead_.reached_at);
    const auto attempt = [&](const SocketRail& rail, double seconds_to_reach) {
      Dialled dialled = lead_.dial_rail(rail.address, seconds_to_reach);
      return dialled ? propose(transport, 0, 0, std::move(dialled.socket), rail.route) : dialled.trouble;
    };
    std::string reason = attempt(rails[0], kSecondsToConnect);
    for (const SocketRail& rail : std::span(rails).subspan(1)) {
      unless_failed(transport, rail.route, LogLevel::kInfo, [&] { return attempt(rail, kSecondsToReachAnotherRail); });
    }
    return reason;
  }

  const Lead& lead_;
};

class Follower : Party {
 public:
  using Party::Party;

  Agreement run(const std::function<Descriptor()>& take_rail) {
    std::string offers;
    for (const Transport* transport : terms_.transports) {
      for (const Offer& offer : offers_of(*transport)) offers += bytes_of(offer);
    }
    say(offers);
    for (;;) {
      const std::string step = hear();
      std::string_view text = step;
      const Proposal proposal = take<Proposal>(text).value_or(Proposal{});
      const auto found = std::ranges::find(terms_.transports, text_in(proposal.transport), &Transport::name);
      if (found == terms_.transports.end() || static_cast<size_t>(proposal.device) >= (*found)->devices.size() ||
          agreement_.rails.size() == kMostRails) {
        agreement_.passed_over = text;
        return conclude();
      }
      Descriptor socket;
      if ((*found)->has(SENNIT_TRANSPORT_USES_SOCKET)) {
        poll_until([&] { return static_cast<bool>(socket = take_rail()); }, [&] { return terms_.patience.is_spent(); });
      }
      try_rail(**found, proposal.device, std::move(socket), fmt::format("from rank {}'s side, {}", terms_.peer, text));
    }
  }
};

}  // namespace

Agreement lead_negotiation(Descriptor socket, const Terms& terms, const Lead& lead) {
  return Leader(std::move(socket), terms, lead).run();
}

Agreement follow_negotiation(Descriptor socket, const Terms& terms, const std::function<Descriptor()>& take_rail) {
  return Follower(std::move(socket), terms).run(take_rail);
}

}  // namespace sennit::net
