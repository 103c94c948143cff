// Calls that start together: a group, or one call bound for a stream.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "runtime/driver.h"

namespace sennit {

// It keeps its storage when cleared, so that a warm call allocates nothing.
class Batch {
 public:
  // Copies the call with its tables of blocks.
  void add(const Call& call);
  // Makes run() report this batch's communicators' failures, without running its calls.
  void watch(const Batch& other);
  bool involves(const Communicator& comm) const;
  bool empty() const { return members_.empty(); }
  void clear();

  // Pairs sends to oneself with their receives, and throws if they do not match.
  void seal();
  // Enters every communicator, or none and throws.
  void enter();
  void exit();
  // Requires seal().
  std::span<const Chain> chains() const { return chains_; }
  // Fixes the batch's place in each communicator's order. Requires having entered; run() must follow.
  void take_tickets();
  std::optional<Error> run(bool blocking);

 private:
  struct Member {
    std::shared_ptr<Communicator> comm;
    uint64_t ticket = 0;
    int chains = 0;
  };
  struct Entry {
    Call call;
    size_t first_extent;
  };

  Member& member_of(const Communicator& comm);
  void pair_own_sends();
  void form_chains();

  std::vector<Member> members_;
  std::vector<Entry> entries_;
  std::vector<Extent> extents_;
  std::vector<const Entry*> order_;
  std::vector<Call> calls_;  // chain by chain
  std::vector<Chain> chains_;
};

}  // namespace sennit
