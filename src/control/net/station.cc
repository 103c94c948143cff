#include "control/net/station.h"

#include <netinet/in.h>

#include <cmath>

#include "base/latest.h"
#include "base/log.h"
#include "base/settings.h"
#include "base/wait.h"
#include "control/socket.h"

namespace sennit::net {
namespace {

// Silent callers hold no more descriptors than this, and keep a rank waiting no longer than the shorter time.
constexpr size_t kMostCallers = 128;
constexpr double kSecondsToClaim = 10, kSecondsToClaimInACrowd = 0.5;

// Empty, with errno set, if the port is not to be had.
Descriptor listen_on(uint16_t port) {
  Place anywhere{{}, port};
  Descriptor listener = open_tcp_socket(AF_INET6);
  const int off = 0, on = 1;
  if (!listener || setsockopt(listener.get(), IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off) != 0) {
    listener = open_tcp_socket(AF_INET);
    anywhere.address = IpAddress::from_v4(&off);
  }
  // A restarted job finds its predecessor's connections still closing.
  setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  sockaddr_storage address;
  const socklen_t length = anywhere.fill(address);
  if (bind(listener.get(), reinterpret_cast<sockaddr*>(&address), length) == 0 &&
      listen(listener.get(), SOMAXCONN) == 0) {
    return listener;
  }
  const int error = errno;
  listener = {};
  errno = error;
  return {};
}

}  // namespace

Station::Door::Door(std::shared_ptr<Station> station, const Credentials& credentials, int rank, Porter porter)
    : station_(std::move(station)), credentials_(credentials), rank_(rank), porter_(std::move(porter)) {
  const std::lock_guard lock(station_->doors_mutex_);
  if (station_->doors_.try_emplace({credentials.job, rank}, this).second) return;
  fail(SENNIT_ERROR_INVALID_USAGE, "rank {} joined twice. Create one communicator at a time.", std::max(rank, 0));
}

Station::Door::~Door() {
  const std::lock_guard lock(station_->doors_mutex_);
  station_->doors_.erase({credentials_.job, rank_});
}

std::shared_ptr<Station> Station::shared() {
  return Latest<Station>::find_or([] { return std::make_shared<Station>(allowed_ports()); });
}

Station::Station(std::span<const uint16_t> ports) {
  for (size_t i = 0; i < ports.size() && !listener_; ++i) listener_ = listen_on(ports[i]);
  if (!listener_) {
    const int error = errno;
    const std::string which = ports.size() > 1 ? fmt::format("any port from {} to {}", ports.front(), ports.back())
                                               : fmt::format("port {}", ports[0]);
    fail(SENNIT_ERROR_SYSTEM, "{} Each process needs a port of its own: see {} and {}.",
         describe_system_error("listen on " + which, error), kPortsSetting.name, kRootSetting.name);
  }
  sockaddr_in6 address{};  // the port lies alike in both families
  socklen_t length = sizeof address;
  getsockname(listener_.get(), reinterpret_cast<sockaddr*>(&address), &length);
  port_ = ntohs(address.sin6_port);
  thread_ = start_thread("sennit-station", [this] { serve(); });
}

Station::~Station() {
  closing_.ring();
  thread_.join();
}

void Station::serve() {
  for (std::vector<pollfd> watched;;) {
    try {
      const bool listens = now_seconds() >= deaf_until_;
      watched = {closing_.watch(), {listens ? listener_.get() : -1, POLLIN, 0}};
      for (const Caller& caller : callers_) watched.push_back(caller.line.watch());
      const double expiry = callers_.empty() ? INFINITY : callers_.front().since + kSecondsToClaim;
      poll(watched.data(), watched.size(), milliseconds_until(listens ? expiry : deaf_until_));
      if (watched[0].revents != 0) return;
      auto entry = watched.begin() + 2;
      callers_.remove_if([&](Caller& caller) {
        return ((entry++)->revents != 0 || now_seconds() >= caller.since + kSecondsToClaim) && is_done_with(caller);
      });
      if (watched[1].revents != 0) accept_callers();
    } catch (const std::exception& error) {
      if (!std::exchange(has_warned_, true)) log(LogLevel::kWarn, "port {}: {}", port_, error.what());
      callers_.clear();
      deaf_until_ = now_seconds() + 0.1;
    }
  }
}

void Station::accept_callers() {
  for (size_t accepted = 0; accepted < kMostCallers; ++accepted) {
    if (callers_.size() == kMostCallers && now_seconds() < callers_.front().since + kSecondsToClaimInACrowd) {
      deaf_until_ = now_seconds() + 0.005;
      return;
    }
    sockaddr_storage from{};
    socklen_t length = sizeof from;
    auto* address = reinterpret_cast<sockaddr*>(&from);
    const int number = accept4(listener_.get(), address, &length, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (number < 0 && errno != EMFILE && errno != ENFILE && errno != ENOMEM && errno != ENOBUFS) return;
    Line line({number, "accept a connection"}, kLongestHandshakeFrame);
    if (callers_.size() == kMostCallers) callers_.pop_front();
    const Challenge challenge{{}, identity_, Token::random()};
    line.post({FrameType::kChallenge, bytes_of(challenge)});
    callers_.push_back({std::move(line), challenge, IpAddress::of(address), now_seconds()});
  }
}

bool Station::is_done_with(Caller& caller) {
  const std::optional<Frame> frame = caller.line.try_receive();
  if (const auto claim = frame ? Proved<Claim>::parse(*frame, FrameType::kClaim) : std::nullopt) {
    answer(caller, *claim);
    return true;
  }
  const std::string& ending = caller.line.ending();
  if (!frame && ending.empty() && now_seconds() < caller.since + kSecondsToClaim) return false;
  log(LogLevel::kDebug, "port {} dropped a caller from {}: {}.", port_, caller.address.text(),
      ending.empty() ? "it made no claim" : ending);
  return true;
}

void Station::answer(Caller& caller, const Proved<Claim>& claim) {
  const std::lock_guard lock(doors_mutex_);
  const auto found = doors_.find({claim.head.job, claim.head.to});
  Proved<Admission> answer{Admission::kUnknownJob, {}, ""};
  Reply reply;
  if (found != doors_.end()) {
    const Door& door = *found->second;
    if (are_equal(claim.proof, proof_of(claim, caller.challenge, door.credentials_.key))) {
      reply = door.porter_(claim.head, claim.note);
      const bool is_alike = claim.head.versions == Versions{};
      if (!is_alike) reply = {};
      answer = {is_alike ? Admission::kGranted : Admission::kOtherVersion, {}, reply.note};
      answer.proof = proof_of(answer, claim, door.credentials_.key);
    } else {
      answer.head = Admission::kWrongSecret;
      log(std::exchange(has_warned_, true) ? LogLevel::kDebug : LogLevel::kWarn,
          "port {} dropped a caller from {} that does not have this job's secret.", port_, caller.address.text());
    }
  }
  caller.line.post(answer.frame(FrameType::kAnswer));
  if (reply.adopt) reply.adopt(caller.line.release());
}

}  // namespace sennit::net
