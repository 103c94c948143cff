// One connection over verbs.
//
// A receiver grants each posted buffer to the sender as a credit. The sender writes the data there by RDMA, and follows
// it with a note, whose completion tells the receiver that all of the data has landed. Short messages travel inside
// their notes, and so do credits. Nothing polls memory, so no order among the bytes of a write matters.
#pragma once

#include <optional>

#include "base/descriptor.h"
#include "transport/net/boundary.h"
#include "transport/verbs/queue_pair.h"

namespace sennit::verbs {

struct Registration {
  ibv_mr* region;
  bool is_on_gpu;
};

// Its methods are those of sennit_transport.
class Channel {
 public:
  Channel(const Port& port, sennit_transport_progress& progress);

  std::string address() const;
  void connect(const void* peer_address, size_t bytes);
  void register_memory(const sennit_transport_memory* memory, void** registration);
  void deregister_memory(void* registration);
  void send(uint64_t tag, const void* data, size_t bytes, void* registration);
  void receive(void* buffer, size_t capacity, void* registration);
  void poll();
  bool watch(int32_t* descriptor, int16_t* events);
  bool drain();

 private:
  struct Credit {
    uint64_t address;
    uint32_t key;
    uint32_t capacity : 31;
    uint32_t is_on_gpu : 1;
  };
  struct Note {
    enum Kind : uint32_t { kWritten, kEnclosed, kCredits };
    static constexpr size_t kHeadBytes = 16;

    Kind kind;
    uint32_t bytes;  // of the message, or of the credits
    uint64_t tag;
    std::byte enclosure[240];
  };
  struct Send {
    uint64_t tag;
    const std::byte* data;
    size_t bytes;
    const Registration* registration;
    size_t written = 0;
    uint64_t free_at = 0;  // the count of retired requests that frees the buffer
  };
  struct Receive {
    Credit credit;
    sennit_transport_arrival arrival{};
    bool awaits_flush = false;
  };

  Note& outgoing_note() const;
  Note& incoming_note(uint32_t index) const;
  bool has_room() const { return posted_ - retired_ < queue_depth_; }
  void post(ibv_send_wr& request, bool is_awaited);
  void post_note(size_t enclosed_bytes, bool is_awaited);
  void expect_note(uint32_t index) const;
  void push();
  bool push_part_of(Send& send, const Credit& credit);
  void grant_credits();
  bool take_completions();
  void read_note(uint32_t index, uint32_t bytes);
  void flush(const Receive& receive);
  void count_finished();
  [[noreturn]] void fail_completion(const ibv_wc& completion) const;

  const Port& port_;
  sennit_transport_progress& progress_;
  const uint32_t queue_depth_;
  Mapping notes_;  // incoming, then outgoing, then one that flushes read into
  std::unique_ptr<ibv_mr, Destroy<ibv_dereg_mr>> notes_region_;
  std::unique_ptr<ibv_comp_channel, Destroy<ibv_destroy_comp_channel>> events_;
  std::unique_ptr<ibv_cq, Destroy<ibv_destroy_cq>> completions_;
  std::optional<QueuePair> pair_;
  std::optional<QueuePair> flusher_;  // connected to itself
  size_t longest_write_ = 0;
  net::Operations<Send> sends_;
  net::Operations<Credit> credits_;
  net::Operations<Receive> receives_;
  uint64_t announced_ = 0;  // sends whose notes are posted
  uint64_t granted_ = 0;    // receives that the peer was told of
  uint64_t landed_ = 0;     // receives whose notes have come
  uint64_t posted_ = 0;     // these three count work requests
  uint64_t signalled_ = 0;
  uint64_t retired_ = 0;
  uint32_t idle_polls_ = 0;
};

}  // namespace sennit::verbs
