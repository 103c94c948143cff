// How ranks on several machines find each other. Each keeps a connection to its three neighbours in the rank tree at
// most, and an all-gather climbs the tree and comes down again.
#pragma once

#include "control/net/dial.h"
#include "control/net/rank_tree.h"
#include "control/net/rendezvous.h"

namespace sennit::net {

class TreeMeeting {
 public:
  // Returns once this rank has checked in. `root` is set if it keeps that.
  TreeMeeting(const Rendezvous& rendezvous, const Root* root, int rank, int size, double timeout_seconds);

  // Tells the root, if it can be reached at once, why this process will not come.
  static void excuse(const Rendezvous& rendezvous, int rank, int size, const Error& error);

  // Throws if ranks disagree or leave, or some are still missing at the timeout.
  void all_gather(const void* send, void* receive, size_t bytes);

 private:
  struct Neighbour {
    Line line;
    std::optional<Frame> unread;
  };

  // Empty if the root cannot be reached, or is done with this meeting.
  std::optional<std::vector<Acquaintance>> call_root(CheckIn::Kind kind, const Patience& patience);
  void check_in();
  void call_on(const Acquaintance& acquaintance);
  Reply greet(const Claim& claim);
  std::string await_records(int from, size_t bytes);
  void hear_neighbours();
  void look_after_missing(int awaited);
  [[noreturn]] void dismiss(const Error& error);

  const Rendezvous& rendezvous_;
  const Root* const root_;
  const int rank_;
  const int size_;
  const double timeout_seconds_;
  const RankTree tree_;
  double deadline_;
  double warn_at_;
  double ask_at_ = 0;
  std::string missing_;       // as the root last named them
  std::string root_trouble_;  // of the latest call
  bool has_warned_of_secret_ = false;
  std::map<int, Neighbour> neighbours_;
  std::mutex callers_mutex_;
  std::map<int, Descriptor> callers_;
  Bell has_callers_;
  Station::Door door_;
};

}  // namespace sennit::net
