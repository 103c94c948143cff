// How the two ends of a connection prove the job's secret to each other, without sending it.
//
//   listener: Challenge   its versions, its identity and a nonce
//   caller:   Claim       whom it wants and why, a note, and a proof over all that and the challenge
//   listener: Answer      a verdict, a note, and a proof over both and the claim's proof
//
// The listener speaks first, so that a caller sends nothing to a stranger that happens to hold the port.
#pragma once

#include <array>
#include <initializer_list>

#include "base/process.h"
#include "control/net/frame.h"
#include "sennit/sennit.h"

namespace sennit::net {

using Digest = std::array<unsigned char, 32>;
// HMAC-SHA-256. The parts cannot be confused with another cut of the same bytes.
Digest digest_of(std::string_view key, std::initializer_list<std::string_view> parts);

// One meeting, or one communicator.
struct Credentials {
  // `name` is public.
  static Credentials derive(std::string_view name, std::string_view secret);

  Token job;
  Digest key{};
};

struct Versions {
  // Rises with any change to what ranks send each other, the schedules and their selection included.
  static constexpr uint32_t kProtocol = 2;

  std::string text() const;
  bool operator==(const Versions&) const = default;

  uint32_t library = SENNIT_VERSION;
  uint32_t protocol = kProtocol;
};

inline constexpr size_t kLongestHandshakeFrame = 4096;
inline constexpr int32_t kRootRank = -1;

enum class Errand : uint32_t { kCheckIn, kMeet, kWatch, kLink, kRail, kProbe, kMuster };

struct Challenge {
  Versions versions;
  Token station;
  Token nonce;
};

struct Claim {
  Versions versions{};
  Token job{};
  Token nonce{};
  int32_t from = 0;
  int32_t to = 0;
  Errand errand{};
  uint32_t channel = 0;
};

// Only the first two come with a proof.
enum class Admission : uint32_t { kGranted, kOtherVersion, kUnknownJob, kWrongSecret };

template <class Head>
struct Proved {
  // Empty if the frame has another type, or is too short.
  static std::optional<Proved> parse(const Frame& frame, FrameType type) {
    std::string_view body = frame.body;
    const auto parsed_head = take<Head>(body);
    const auto parsed_proof = take<Digest>(body);
    if (frame.type != type || !parsed_head || !parsed_proof) return std::nullopt;
    return Proved{*parsed_head, *parsed_proof, std::string(body)};
  }
  Frame frame(FrameType type) const { return {type, bytes_of(head) + bytes_of(proof) + note}; }

  Head head;
  Digest proof;
  std::string note;
};

Digest proof_of(const Proved<Claim>& claim, const Challenge& challenge, const Digest& key);
Digest proof_of(const Proved<Admission>& answer, const Proved<Claim>& claim, const Digest& key);
// In constant time.
bool are_equal(const Digest& a, const Digest& b);

std::string describe_version_conflict(int own_rank, const Versions& own, int other_rank, const Versions& other);

}  // namespace sennit::net
