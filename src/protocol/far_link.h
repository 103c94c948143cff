// One end of a host link to a peer on another machine: an ordered, flow-controlled channel, in both directions.
#pragma once

#include <poll.h>

#include <cstddef>
#include <cstdint>

namespace sennit {

inline constexpr int kFarLinkDepth = 8;

// One thread at a time. Nothing here waits or fails: a link that is not yet connected, or is broken, is never ready.
class FarLink {
 public:
  struct Arrival {
    uint64_t signature;
    size_t bytes;
    const std::byte* data;
  };

  virtual ~FarLink() = default;

  virtual bool has_room() = 0;
  // These three require has_room(). What is sent is the slot, or memory that the link can send from; that must stay as
  // it is until the peer has it, or is_flushed().
  virtual std::byte* slot() = 0;
  virtual bool can_send_from(const std::byte* data, size_t bytes) = 0;
  virtual void send(uint64_t signature, const std::byte* data, size_t bytes) = 0;
  // Sends move on only while their link is asked something.
  virtual bool is_flushed() = 0;
  // As of the latest question.
  virtual bool has_unfinished_sends() const = 0;

  // The next message, or null. If `place` is set, the link may put it there: ask the same until it has come.
  virtual const Arrival* arrival(std::byte* place, size_t bytes) = 0;
  virtual void consume() = 0;

  // For a thread that means to sleep until the link can move on.
  class Vigil {
   public:
    void add(const pollfd& entry) {
      if (count == kMost) return look_again_within(kWithoutADescriptor);
      entries[count++] = entry;
    }
    void look_again_within(double limit) { seconds = limit < seconds ? limit : seconds; }

    static constexpr double kWithoutADescriptor = 200e-6;
    static constexpr size_t kMost = 64;
    double seconds;
    size_t count = 0;
    pollfd entries[kMost]{};
  };
  virtual void join(Vigil& vigil) = 0;

  int rank = 0;
  const char* transport = nullptr;  // its name, once the link has been ready
};

}  // namespace sennit
