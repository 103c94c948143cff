// Which accesses within a block are ordered. It errs only towards order, so that every race it reports is one.
#pragma once

#include <algorithm>

#include "gpusim/machine/memory/access.h"

namespace gpusim {

inline constexpr unsigned kMostWarps = 32;

struct Stamp {
  uint32_t time = 0;
  uint16_t thread = 0;
  uint16_t bytes = 0;  // a bit for each that was touched
};

// For each warp, the time up to which its accesses are included.
using Knowledge = std::array<uint32_t, kMostWarps>;

// Time runs on from one block to the next that uses the object, so old stamps need no clearing.
class Clocks {
 public:
  uint32_t now() const { return now_; }
  uint32_t tick() { return now_++; }

  bool has_heard(unsigned warp, unsigned of_warp, uint32_t time) const {
    return time <= floor_ || time <= known_[warp][of_warp];
  }
  bool precedes(Stamp stamp, unsigned thread) const {
    return stamp.thread == thread || has_heard(thread / kLanes, stamp.thread / kLanes, stamp.time);
  }
  bool precedes_any(Stamp stamp, unsigned warp, Mask lanes) const {
    return (stamp.thread / kLanes == warp && (lanes >> stamp.thread % kLanes & 1) != 0) ||
           has_heard(warp, stamp.thread / kLanes, stamp.time);
  }

  void sync_block() { floor_ = tick(); }
  void sync_warp(unsigned warp) { known_[warp][warp] = tick(); }
  void publish(unsigned warp, Knowledge& to) {
    merge(to, known_[warp]);
    to[warp] = tick();
  }
  void learn(unsigned warp, const Knowledge& from) { merge(known_[warp], from); }
  // Any acquire is taken to pair with every release before it.
  void release(unsigned warp) { publish(warp, released_); }
  void acquire(unsigned warp) { learn(warp, released_); }

 private:
  static void merge(Knowledge& to, const Knowledge& from) {
    const Knowledge copy = from;
    for (unsigned i = 0; i < kMostWarps; ++i) to[i] = std::max(to[i], copy[i]);
  }

  uint32_t now_ = 1;
  uint32_t floor_ = 0;  // all up to here precedes everything
  std::array<Knowledge, kMostWarps> known_{};
  Knowledge released_{};
};

// The latest weak accesses to up to 16 bytes.
class History {
 public:
  [[gnu::always_inline]] void note_read(const Clocks& clocks, unsigned thread, unsigned bytes) {
    if (conflicts(clocks, writer, thread, bytes)) report(thread, "reads bytes that", writer, "wrote");
    update(reader, clocks, thread, bytes);
  }

  // Many threads may store one value, as they do to raise a flag: so a store that changes nothing races with nothing.
  [[gnu::always_inline]] void note_write(const Clocks& clocks, unsigned thread, unsigned bytes, bool changes) {
    if (changes) {
      if (conflicts(clocks, writer, thread, bytes)) report(thread, "overwrites bytes that", writer, "wrote");
      if (conflicts(clocks, reader, thread, bytes)) report(thread, "overwrites bytes that", reader, "read");
      update(writer, clocks, thread, bytes);
    } else if (writer.thread != thread) {
      writer.bytes &= ~bytes;
    }
  }

  void forget(unsigned bytes) {
    writer.bytes &= ~bytes;
    reader.bytes &= ~bytes;
  }

  Stamp writer, reader;

 private:
  static bool conflicts(const Clocks& clocks, Stamp stamp, unsigned thread, unsigned bytes) {
    return (stamp.bytes & bytes) != 0 && !clocks.precedes(stamp, thread);
  }
  static void update(Stamp& stamp, const Clocks& clocks, unsigned thread, unsigned bytes) {
    if (stamp.time == clocks.now() && stamp.thread == thread) bytes |= stamp.bytes;
    stamp = {clocks.now(), static_cast<uint16_t>(thread), static_cast<uint16_t>(bytes)};
  }
  [[noreturn, gnu::noinline]] static void report(unsigned thread, const char* does, Stamp other, const char* did) {
    throw Violation{Fault::kRace, thread % kLanes,
                    std::string("it ") + does + " thread " + std::to_string(other.thread) + " " + did + ", with no " +
                        (other.thread / kLanes == thread / kLanes ? "__syncwarp" : "barrier") + " between the two."};
  }
};

}  // namespace gpusim
