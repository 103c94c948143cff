// One rank's view, during a shrink, of who may still come.
#pragma once

#include "runtime/communicator.h"

namespace sennit {

// This rank cannot be part of the new communicator, so it tries no more.
struct LeftOut : Error {
  explicit LeftOut(const std::string& text) : Error(SENNIT_ERROR_REMOTE, text) {}
};

class Attendance {
 public:
  Attendance(Communicator& parent_comm, std::span<const int> excluded, double timeout);

  // Throws if this rank was interrupted. A death fails the parent, so that the ranks still in its calls come too.
  void check();
  // Throws if others have gone on without this rank.
  void require_no_successor() const;

  // Looks again at how the rank stands. Once true, it stays so.
  bool is_lost(int rank);
  void give_up(int rank) { fates_[rank] = std::max(fates_[rank], kSilent); }
  // Asks other machines about those ranks, if it has not just done so.
  void inquire(std::vector<int> ranks);

  // What survivors pool: a byte for each rank.
  const std::string& findings() const { return fates_; }
  void merge(std::string_view findings);
  bool is_excluded(int rank) const { return fates_[rank] == kExcluded; }
  // Ranks that are silent may be forming a communicator of their own. Only one group can outnumber them.
  bool is_majority(const std::vector<int>& members) const;

  // Once those ranks have their communicator.
  void close(const std::vector<int>& members);

  Communicator& parent;
  const double timeout_seconds;

 private:
  static constexpr char kExpected = 0, kSilent = 1, kGone = 2, kExcluded = 3;

  const uint32_t interruptions_;
  std::string fates_;
  std::vector<double> silent_since_;
  double inquire_at_;
  size_t inquiries_ = 0;
};

}  // namespace sennit
