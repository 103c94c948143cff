// Vector clocks over the lanes of one call. Only a lane's own order and its messages order events: room on a link does
// not, because a link may be deeper than promised, and a loan's return does not, because the message may be copied.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "collectives/verifier/finding.h"

namespace sennit::verifier {

// A moment in one Move of one round. Times start at 1; the default event precedes all others.
struct Event {
  int track = kNone;
  int time = 0;
};

// Copies are cheap, so that every message can carry one: they share the vector until one of them learns something.
class Clock {
 public:
  Clock(int track, int tracks) : now_{track, 0}, seen_(std::make_shared<std::vector<int>>(tracks)) {}

  Event now() const { return now_; }
  void set_time(int time) { now_.time = time; }

  bool has_seen(Event event) const {
    return event.track == kNone || (event.track == now_.track ? now_.time : (*seen_)[event.track]) >= event.time;
  }

  void join(const Clock& other) {
    if (has_seen(other.now_)) return;
    if (seen_.use_count() > 1) seen_ = std::make_shared<std::vector<int>>(*seen_);
    std::transform(seen_->begin(), seen_->end(), other.seen_->begin(), seen_->begin(),
                   [](int mine, int theirs) { return mine > theirs ? mine : theirs; });
    (*seen_)[other.now_.track] = other.now_.time;
  }

 private:
  Event now_;
  std::shared_ptr<std::vector<int>> seen_;
};

}  // namespace sennit::verifier
