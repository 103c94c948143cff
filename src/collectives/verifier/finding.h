// What the verifier says about a broken schedule.
#pragma once

#include <cstdint>
#include <string>

#include "base/text.h"

namespace sennit::verifier {

enum class Flaw : uint8_t {
  kMalformed,         // no executor could run it
  kAbsentBlock,       // an operand in a buffer or block that the rank does not have
  kInputWritten,      // the input as a destination
  kIllegalLoan,       // a loan of anything but one block of the input
  kSharedLink,        // two lanes use one direction of a link
  kUnmatchedMessage,  // a message is left over, or is never sent
  kLengthMismatch,    // a message's two ends name different blocks, whose lengths need not agree
  kBrokenAnswer,      // Loan::kAnswered without what it promises
  kDeadlock,
  kUnwritten,    // a read of output or scratch that holds nothing yet
  kRace,         // the outcome depends on timing, or on which messages are lent
  kWrongBlock,   // one block's data is taken for another's
  kWrongResult,  // a contribution is missing, repeated or foreign
  kWrongFinish,  // `finishes` is not applied exactly once, last
  kRanksDiffer,  // ranks of an all-reduce would get different bits
  kEarlyExit,    // a rank can leave a barrier before another has entered
};

inline constexpr int kNone = -1;

// `move` counts along the unrolled lane. A field is kNone where the flaw concerns no particular one.
struct Place {
  int call = 0;
  int rank = kNone;
  int lane = kNone;
  int move = kNone;
  int block = kNone;

  Place with_block(int other) const { return {call, rank, lane, move, other}; }
};

// "rank 2, lane 0, move 3, block 1"
std::string describe(const Place& place);

struct Finding {
  Flaw flaw;
  Place place;
  std::string text;
};

// Ends a proof: the Finding is thrown, and verify() returns it.
[[noreturn]] void throw_finding(Flaw flaw, const Place& place, fmt::string_view format, fmt::format_args args);

template <class... Args>
[[noreturn]] void reject(Flaw flaw, const Place& place, fmt::format_string<const Args&...> format,
                         const Args&... args) {
  throw_finding(flaw, place, format, fmt::make_format_args(args...));
}

}  // namespace sennit::verifier
