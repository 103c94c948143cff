// How ranks on one machine that share only a ticket find each other. They may come in any order: the first one hosts
// the rest.
#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "control/net/rendezvous.h"
#include "control/rank_claim.h"

namespace sennit {

struct Invitation {
  Ticket ticket;
  int rank = 0;
  int size = 1;
  // A launcher's ticket serves all of a process's communicators; a unique id serves one.
  bool reusable = false;
  std::optional<net::Rendezvous> rendezvous{};  // if ranks may be on other machines
};

class Meeting {
 public:
  // Returns once all ranks are there. Throws if they disagree, or some are still missing at the timeout. Throws
  // SENNIT_IN_PROGRESS once it shows that some are on other machines, so that all must meet at the rendezvous.
  Meeting(const Invitation& invitation, double timeout_seconds);

  // Tells any ranks that are waiting why this process will not come.
  static void excuse(const Invitation& invitation, const Error& error);

  void all_gather(const void* send, void* receive, size_t bytes);
  const RankClaim& claim() const { return claim_; }

 private:
  [[noreturn]] void refuse_duplicate() const;
  bool is_job_elsewhere_too();
  void host(Descriptor listener);
  bool visit(Descriptor connection);
  void hear_verdict(double deadline);

  std::string name_missing_ranks() const;
  std::string describe_timeout() const;
  void warn_if_overdue();
  [[noreturn]] void dismiss(sennit_status status, const std::string& text);

  Invitation invitation_;
  double timeout_seconds_;
  double deadline_;
  double warn_at_;
  double resolve_at_ = 0;
  RankClaim claim_;
  Descriptor host_;                 // a guest's connection
  int host_rank_ = -1;              // as a guest knows it
  std::vector<Descriptor> guests_;  // the host's connections: by rank, then those that it cannot admit
};

}  // namespace sennit
