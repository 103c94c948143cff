// Tells a test, without guessing at times, that a blocking call is waiting for a peer.
#pragma once

#include <atomic>

#include "sennit/sennit.h"
#include "support/process.h"

namespace sennit::test {

class IdleWatch {
 public:
  // The watch must outlive communicators made with this.
  sennit_config config() {
    sennit_config config = sennit_default_config();
    config.idle = [](void* watch) {
      ++static_cast<IdleWatch*>(watch)->calls_;
      return 0;
    };
    config.idle_user_data = this;
    return config;
  }

  // Forgets earlier waits, such as those of the init.
  void reset() { calls_ = 0; }
  void await_blocked_call() const {
    wait_until([this] { return calls_ > 0; });
  }

 private:
  std::atomic<int> calls_ = 0;
};

}  // namespace sennit::test
