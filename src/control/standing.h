// What one rank can know of another: whether it runs, how far it has come, and what it waits for. Plain bytes without
// padding, which lie in shared memory and travel between machines.
#pragma once

#include <compare>
#include <cstdint>
#include <span>
#include <type_traits>

namespace sennit {

// A call as the recorder keeps it.
struct RecordedCall {
  uint64_t kind = 0;
  uint64_t bytes = 0;
  uint64_t tag = 0;
  auto operator<=>(const RecordedCall&) const = default;
};

// Numbers start at 1. Collectives have one series, and a rank's sends and receives another.
struct NumberedCall {
  uint64_t sequence = 0;  // 0 if there is none
  RecordedCall call{};
};

// A call that has waited for some milliseconds.
struct Stall {
  explicit operator bool() const { return awaited_count != 0; }
  std::span<const int16_t> awaited() const { return {first_awaited, awaited_count}; }
  void await(int rank) {
    if (awaited_count < std::size(first_awaited)) first_awaited[awaited_count++] = static_cast<int16_t>(rank);
  }

  NumberedCall what{};  // a send or a receive has no number here
  uint32_t milliseconds = 0;
  uint32_t awaited_count = 0;
  int16_t first_awaited[8] = {};
};

// A stall of the same process, in another communicator.
struct Elsewhere {
  Stall stall{};
  uint64_t communicator = 0;
  uint64_t blocks_the_process = 0;  // it holds the program's only thread
  char text[256] = {};
};

enum class Condition : uint32_t {
  kUnknown,
  kRunning,  // and not stalled in this communicator
  kWaiting,
  kStopped,      // its process does not run, though its machine does
  kUnreachable,  // its machine does not answer
  kAbsent,       // its machine answers that it is not there
  kLeft,
  kDead,
};

// What a rank knows of whether a communicator that a shrink has made is to be kept.
enum class Birth : uint16_t { kUndecided, kInDoubt, kConfirmed };

// Whether a rank has shrunk the communicator, and in what state that was.
enum class Successor : uint16_t { kNone, kOfHealthy, kOfFailed };

struct Standing {
  bool is_silent() const { return condition == Condition::kStopped || condition == Condition::kUnreachable; }

  Condition condition = Condition::kUnknown;
  Successor successor = Successor::kNone;
  Birth birth = Birth::kUndecided;
  NumberedCall latest{};
  NumberedCall latest_transfer{};
  uint64_t bytes = 0;  // of all its calls
  uint64_t waited_nanoseconds = 0;
  Stall stall{};
  Elsewhere elsewhere{};
};
static_assert(std::has_unique_object_representations_v<Standing>);

}  // namespace sennit
