// The vocabulary that schedules and executors share.
#pragma once

#include <cstdint>

namespace sennit {

// Where an operand lives. As a source, kLink is the next message from a peer; as a destination, the next one to it.
enum class Space : uint8_t { kInput, kOutput, kScratch, kLink };

// Whether a send may hand the peer the address of its input block instead of a copy: the Direct protocol. The sender
// decides for each message. A lane ends only once its loans are back.
enum class Loan : uint8_t {
  kNever,
  kOutOfPlace,  // only in a call whose output does not alias its input
  kAlways,
  // Always; and the peer's Move that takes this message also sends one back, which a later Move of this lane copies to
  // the same block of the output and nowhere else. So the peer may write that answer straight into the output.
  kAnswered,
};

// Which sides of a Move hold partial sums. Those of narrow floats are float32, and so longer than their blocks.
struct Partials {
  constexpr bool any() const { return in || out; }

  bool in;   // all sources
  bool out;  // all destinations
};

// Two ranks have a link for each channel.
inline constexpr int kCollectiveChannels = 2;
inline constexpr int kPointToPointChannel = kCollectiveChannels;
inline constexpr int kChannelCount = kCollectiveChannels + 1;

// Every link takes at least this many messages in each direction before the sender must wait.
inline constexpr int kLinkDepth = 4;

}  // namespace sennit
