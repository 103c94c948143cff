#include "control/net/dial.h"

#include <cmath>
#include <list>
#include <system_error>

#include "base/settings.h"
#include "base/wait.h"

namespace sennit::net {
namespace {

// How long a better place has to itself, before and after its machine has accepted.
constexpr double kHeadStart = 0.05, kHeadStartOnceAccepted = 1;

// Each place starts once those before it have failed or had their head start. Only one at a time gets the claim, so
// that the listener never admits two.
class Race {
 public:
  Race(const Dialling& dialling, const Patience& patience) : dialling_(dialling), patience_(patience) {}

  Dialled run() {
    for (size_t next = 0;;) {
      while (next < dialling_.places.size() && now_seconds() >= next_start()) start(dialling_.places[next++]);
      if (runners_.empty() || patience_.is_spent()) break;
      std::vector<pollfd> watched;
      double wake_at = next < dialling_.places.size() ? next_start() : INFINITY;
      for (const Runner& runner : runners_) {
        watched.push_back({runner.line.socket().get(), runner.is_accepted ? short{POLLIN} : short{POLLOUT}, 0});
        wake_at = std::min(wake_at, expiry_of(runner));
      }
      patience_.poll(watched, wake_at);
      auto entry = watched.begin();
      runners_.remove_if([&](Runner& runner) { return !result_ && has_ended(runner, (entry++)->revents != 0); });
      if (result_) return std::move(result_);
    }
    result_.is_mute = was_cut_short;
    for (const Runner& runner : runners_) {
      note(runner.place, "no answer");
      result_.is_mute |= runner.is_accepted;
    }
    if (dialling_.places.empty()) result_.trouble = "no address is known that could lead there";
    return std::move(result_);
  }

  bool was_cut_short = false;

 private:
  struct Runner {
    Place place;
    Line line;
    double since;
    bool is_accepted = false;
  };

  double next_start() const {
    if (runners_.empty()) return 0;
    return runners_.back().since + (runners_.back().is_accepted ? kHeadStartOnceAccepted : kHeadStart);
  }
  double expiry_of(const Runner& runner) const {
    return runner.is_accepted && dialling_.station ? INFINITY : runner.since + dialling_.seconds_to_reach;
  }
  bool note(const Place& place, const std::string& what) {
    constexpr size_t kLongest = 160;
    if (result_.trouble.size() < kLongest) {
      result_.trouble += fmt::format("{}{}: {}", result_.trouble.empty() ? "" : "; ", place.text(), what);
    }
    return true;
  }
  bool note_error(const Place& place, int error) {
    result_.is_absent |= error == ECONNREFUSED;
    return note(place, std::generic_category().message(error));
  }

  void start(const Place& place) {
    sockaddr_storage address;
    const socklen_t length = place.fill(address);
    Descriptor socket = open_tcp_socket(address.ss_family);
    if (!socket ||
        (connect(socket.get(), reinterpret_cast<sockaddr*>(&address), length) != 0 && errno != EINPROGRESS)) {
      note_error(place, errno);
      return;
    }
    runners_.push_back({place, {std::move(socket), kLongestHandshakeFrame}, now_seconds()});
  }

  bool has_ended(Runner& runner, bool has_event) {
    if (!has_event) return now_seconds() >= expiry_of(runner) && note(runner.place, "no answer");
    if (!std::exchange(runner.is_accepted, true)) {
      int error = 0;
      socklen_t length = sizeof error;
      getsockopt(runner.line.socket().get(), SOL_SOCKET, SO_ERROR, &error, &length);
      if (error != 0) return note_error(runner.place, error);
    }
    const std::optional<Frame> frame = runner.line.try_receive();
    if (!frame) return !runner.line.ending().empty() && note(runner.place, runner.line.ending());
    std::string_view body = frame->body;
    const auto challenge = take<Challenge>(body);
    if (frame->type != FrameType::kChallenge || !challenge ||
        dialling_.station.value_or(challenge->station) != challenge->station) {
      return note(runner.place, "another process listens there");
    }
    return claim(runner, *challenge);
  }

  bool claim(Runner& runner, const Challenge& challenge) {
    const Digest& key = dialling_.credentials.key;
    Proved<Claim> claim{dialling_.claim, {}, dialling_.note};
    claim.head.job = dialling_.credentials.job;
    claim.head.nonce = Token::random();
    claim.proof = proof_of(claim, challenge, key);
    runner.line.post(claim.frame(FrameType::kClaim));
    const std::optional<Frame> frame = runner.line.receive(patience_);
    const auto answer = frame ? Proved<Admission>::parse(*frame, FrameType::kAnswer) : std::nullopt;
    if (!answer) {
      was_cut_short = true;
      return note(runner.place, runner.line.ending().empty() ? "no answer" : runner.line.ending());
    }
    if (answer->head == Admission::kUnknownJob) {
      result_.is_absent = true;
      return note(runner.place, "it knows no such job");
    }
    if (!are_equal(answer->proof, proof_of(*answer, claim, key))) {
      result_.wrong_secret = true;
      return note(runner.place, fmt::format("it has another secret, so check {}", kSecretSetting.name));
    }
    if (answer->head != Admission::kGranted) {
      throw Error(SENNIT_ERROR_MISMATCH,
                  describe_version_conflict(claim.head.from, claim.head.versions, claim.head.to, challenge.versions));
    }
    result_.socket = runner.line.release();
    result_.note = answer->note;
    result_.address = runner.place.address;
    return true;
  }

  const Dialling& dialling_;
  const Patience& patience_;
  std::list<Runner> runners_;
  Dialled result_;
};

}  // namespace

Dialled dial(const Dialling& dialling, const Patience& patience) {
  for (;;) {
    Race race(dialling, patience);
    Dialled dialled = race.run();
    if (dialled || !race.was_cut_short || !dialling.station || patience.is_spent()) return dialled;
  }
}

}  // namespace sennit::net
