// One attempt of the survivors to meet. The lowest rank that is not lost leads: the others call on it, it says who is
// there, and their lines to it then carry the exchanges that form the communicator.
#pragma once

#include <map>

#include "control/net/line.h"
#include "runtime/shrink/attendance.h"

namespace sennit {

// All of these throw when the attempt fails.
class Muster {
 public:
  explicit Muster(Attendance& attendance) : attendance_(attendance), parent_(attendance.parent) {}

  void call_the_roll();
  const std::vector<int>& members() const { return members_; }

  // Never waits for a line.
  void check();
  void all_gather(const void* send, void* receive, size_t bytes);
  // Once this rank has its communicator. If it returns on one rank, then every other returns too or is left out, and
  // none tries again; so there are never two successors.
  void confirm(Communicator& made);
  // The leader tells the others why.
  void dismiss(const Error& error);

 private:
  struct Contact {
    net::Line line;
    std::optional<net::Frame> unread{};
    double lost_since = std::numeric_limits<double>::infinity();
  };

  bool leads() const { return leader_ == parent_.rank; }
  void lead();
  bool follow();
  void admit(std::vector<net::Line>& strangers);
  void take_verdict(std::string_view verdict);
  void decide();
  void await_decision(Communicator& made);
  bool has_anyone_confirmed(Communicator& made);
  void hear_all();
  std::string await(int rank);
  void pause(std::vector<pollfd> watched);

  Attendance& attendance_;
  Communicator& parent_;
  int leader_ = 0;
  uint64_t attempt_ = 0;  // random, and even
  std::vector<int> members_;
  std::map<int, Contact> contacts_;  // the leader's with all, or one with the leader
  std::optional<Error> failure_;
  bool was_dismissed_ = false;
};

}  // namespace sennit
