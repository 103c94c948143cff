// All that joins one rank of a communicator to the ranks on other machines: its links, and its herald.
//
// A link connects at first use, on threads of its own at both ends, so that the peer's program need not be in a call.
// Whichever end needs it first calls the other; if both do, the lower rank's call stands.
#pragma once

#include <deque>

#include "control/net/herald.h"
#include "control/net/station.h"
#include "protocol/operand.h"
#include "runtime/net/negotiation.h"
#include "transport/net/host_link.h"
#include "transport/net/proxy.h"

namespace sennit::net {

// Any thread, unless it says otherwise.
class Network {
 public:
  struct Setup {
    int rank;
    int place_in_machine;
    Credentials credentials;
    std::vector<Contact> contacts;  // by rank
    std::shared_ptr<Station> station;
    std::vector<const Transport*> transports;
    size_t slot_bytes;
    double timeout_seconds;
  };
  Network(Setup setup, Board& board);
  ~Network();

  // Once every rank has its Network. Throws if the parent in the rank tree cannot be reached.
  void join_tree();
  // Whether nothing that was sent would be lost, or the peer is gone.
  bool is_drained();
  // Waits for that.
  void drain(const std::function<void()>& meanwhile);
  // After a failure: no buffer of the caller's is touched any more.
  void halt();
  // Tells the peers if the rank has left, and lets go of everything.
  void close();

  FarLink& host_link(int peer, int channel);
  void add_window(const std::byte* start, size_t bytes) { sendables_.add(start, bytes); }
  void remove_window(const std::byte* start, size_t bytes);
  size_t memory_bytes();

  // Once. Peers' GPU links wait until then.
  Proxy& serve_gpu(const gpu::Layout& layout, Remoteness remoteness, std::function<void()> on_proxy_start);
  Wire& gpu_wire(int peer, uint32_t channel) { return link(peer, kChannelCount + channel).wire; }
  void dial_gpu_wire(int peer, uint32_t channel) { dial(peer, kChannelCount + channel); }

  // For a call that waits for the peer. It asks for news, which comes to the board.
  void inquire(int peer, double seconds_to_wait);
  void survey(uint64_t sequence) { herald_.survey(sequence); }
  // A survey, and then a probe of those that did not answer. Returns the ranks of which there is still no word.
  std::vector<int> take_roll(uint64_t sequence);
  static constexpr size_t kMostProbes = 32;
  // Calls the first few of these ranks directly, and notes on the board how they stand, or why they do not answer.
  void probe(std::span<const int> ranks);
  // One such call.
  bool answers(int peer);
  // Whether the peer, though gone, may have sent data that is still on its way.
  bool expects_data_from(int peer);
  // Why a link to the peer has broken. Empty if none has.
  std::string trouble_with(int peer);

  // For a meeting of the same ranks that has its own credentials.
  Dialled call_on(int peer, const Credentials& credentials, const Claim& claim, double seconds);
  const std::shared_ptr<Station>& station() const { return setup_.station; }

  const Credentials& credentials() const { return setup_.credentials; }
  std::span<const Transport* const> transports() const { return setup_.transports; }

 private:
  // A channel past the host's is a GPU's, and this one stands for the herald's line alone.
  static constexpr uint32_t kNoChannel = UINT32_MAX;
  using Key = std::pair<int, uint32_t>;

  struct Ends {
    Wire wire;
    std::optional<HostLink> host;
    bool is_queued = false;
    bool is_calling = false;
    bool is_answered = false;
    bool is_negotiating = false;
    Descriptor rail;  // that the peer has dialled, and that its negotiation is about to take
  };
  struct Chore {
    std::thread thread;
    std::atomic<bool> is_done{false};
  };

  Ends& link(int peer, uint32_t channel);
  Ends& link_locked(const Key& key);
  std::vector<Ends*> links_with(std::optional<int> peer);
  void dial(int peer, uint32_t channel);
  void start_chore_locked(std::function<void()> work);
  void work_off_calls();
  bool call(const Key& key);
  Dialled call_on(int peer, Errand errand, uint32_t channel);
  Reply receive(const Claim& claim);
  void negotiate(const Key& key, const std::function<Agreement(const Terms&)>& negotiation);
  void report(int peer, const Error& error);
  double seconds_to_cut_off() const;
  void tick(std::optional<int> cut_off);
  Error describe_partition(int peer, const std::vector<int>& silent) const;

  const Setup setup_;
  Board& board_;
  Sendables sendables_;
  Bell cancel_;
  std::mutex mutex_;
  std::map<Key, Ends> links_;
  std::deque<Key> calls_;
  int callers_ = 0;
  std::list<Chore> chores_;
  std::set<std::pair<int, bool>> announced_;  // peers in the log, and whether for the GPU
  bool is_closed_ = false;
  bool is_cut_off_ = false;
  Remoteness gpu_remoteness_;
  size_t gpu_trial_bytes_ = 0;
  std::unique_ptr<Proxy> proxy_;
  Herald herald_;
  std::optional<Station::Door> door_;
};

}  // namespace sennit::net
