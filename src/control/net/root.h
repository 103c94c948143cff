// The one place that all ranks know. Each checks in once, briefly, and learns how to reach those of its neighbours in
// the rank tree that came before it. So the root keeps no connection, and ranks may come in any order.
#pragma once

#include "control/net/station.h"

namespace sennit::net {

// A Failure frame's body follows an excuse.
struct CheckIn {
  enum Kind : int32_t { kArrival, kInquiry, kExcuse };

  Kind kind = kArrival;
  int32_t size = 0;
  Contact contact{};
};

// Acquaintances follow, and then a text: the failure, or the ranks that are missing.
struct RootAnswer {
  sennit_status status = SENNIT_SUCCESS;
  uint32_t acquaintances = 0;
};

struct Acquaintance {
  int64_t rank;
  Contact contact;
};

class Root {
 public:
  // `host` is the name by which the job knows it, if any. Jobs that differ in nothing else may share a machine.
  Root(std::shared_ptr<Station> station, const Credentials& credentials, const std::string& host);

  // Whether a root in this network namespace has had a caller, so that the ranks here must not wait for each other
  // alone.
  static bool is_in_use(const Credentials& credentials, const std::string& host);

  uint16_t port() const { return door_.station()->port(); }
  bool has_seen_all() const { return has_seen_all_; }

 private:
  std::string receive(const Claim& claim, std::string_view note);
  std::string admit(int rank, const CheckIn& check_in);
  void note_conflict(const Error& error);
  std::string name_missing_ranks() const;

  const std::string sign_name_;
  int size_ = 0;
  int first_rank_ = 0;  // which gave the size
  std::map<int, Contact> arrived_;
  std::optional<Error> conflict_;
  std::atomic<bool> has_seen_all_{false};
  Descriptor sign_of_use_;
  Station::Door door_;
};

}  // namespace sennit::net
