// The frames of control connections, and their parser.
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace sennit::net {

// The first three keep their numbers and layouts for ever, so that any two versions can refuse each other.
enum class FrameType : uint32_t {
  kChallenge,
  kClaim,
  kAnswer,
  kFailure,
  kRecords,  // of an all-gather
  kStep,     // of a link's negotiation
  kAsk,
  kHistory,
  kSurvey,
  kReport,
  kDeath,
  kFarewell,
  kReceipt,  // for surveys and reports
  kVerdict,  // a failure with its culprits
};

template <class Plain>
std::string bytes_of(const Plain& value) {
  static_assert(std::is_trivially_copyable_v<Plain>);
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

// Takes a value off the front. Empty if the bytes are too few.
template <class Plain>
std::optional<Plain> take(std::string_view& bytes) {
  static_assert(std::is_trivially_copyable_v<Plain>);
  if (bytes.size() < sizeof(Plain)) return std::nullopt;
  Plain value;
  std::memcpy(static_cast<void*>(&value), bytes.data(), sizeof value);
  bytes.remove_prefix(sizeof value);
  return value;
}

struct Frame {
  std::string encoded() const;

  FrameType type{};
  std::string body;
};

// It never asks for a byte beyond the current frame, so that the socket can change hands between two.
class FrameReader {
 public:
  explicit FrameReader(size_t longest_body) : longest_body_(longest_body) {}

  // Where the next bytes go. Empty once the stream is invalid, which it stays.
  std::span<char> space();
  // After `bytes` were put there. Returns the frame that they complete.
  std::optional<Frame> advance(size_t bytes);
  bool is_invalid() const { return is_invalid_; }

 private:
  friend Frame;
  struct Header {
    static constexpr uint32_t kMagic = 0x746e6e73;  // "snnt"

    uint32_t magic = kMagic;
    FrameType type{};
    uint32_t body_bytes = 0;
  };

  size_t longest_body_;
  Header header_;
  std::string body_;
  size_t filled_ = 0;  // of the header and the body together
  bool is_invalid_ = false;
};

}  // namespace sennit::net
