// How `sennit status` asks a process for its snapshots, with no socket and no named file: through a memfd, which the
// process's user can open under /proc. The answer follows this header. Askers take turns by flock().
#pragma once

#include <atomic>
#include <cstdint>

namespace sennit {

struct Beacon {
  static constexpr const char* kLabel = "sennit-status-1";
  static constexpr size_t kAnswerOffset = 64;

  std::atomic<uint32_t> asleep;    // for wake_if_asleep()
  std::atomic<uint32_t> asked;     // the asker raises it
  std::atomic<uint32_t> answered;  // takes that value once the answer is whole
  std::atomic<uint64_t> answer_bytes;
};

}  // namespace sennit
