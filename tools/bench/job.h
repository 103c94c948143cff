// The benchmark's processes, and their bookkeeping over a communicator with a rank for each.
#pragma once

#include <functional>
#include <vector>

#include "sennit/sennit.h"

namespace sennit::command {

// Throws the library's explanation of a failed call.
[[noreturn]] void throw_last_error(sennit_status status);
inline void require(sennit_status status) {
  if (status != SENNIT_SUCCESS) throw_last_error(status);
}

class Job {
 public:
  // Joins the launcher's job. The arguments are those of sennit_config.
  explicit Job(const char* name = "bench", double timeout_seconds = 0);
  ~Job() { sennit_comm_destroy(comm_); }
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  sennit_comm comm() const { return comm_; }
  int process() const { return rank_; }
  int processes() const { return ranks_; }

  // The rest are collective.
  void barrier() const { require(sennit_barrier(comm_, SENNIT_BLOCKING)); }

  // Everyone's values, in rank order. All ranks pass equally many.
  template <typename T>
  std::vector<T> gather(const T* values, size_t count = 1) const {
    std::vector<T> all(count * ranks_);
    gather_bytes(values, all.data(), count * sizeof(T));
    return all;
  }

  // Runs a local step. If it fails on any rank, the lowest such rank prints why, and then all throw in silence.
  void all_or_none(const std::function<void()>& step) const;

 private:
  void gather_bytes(const void* own, void* all, size_t bytes) const;

  sennit_comm comm_ = nullptr;
  int rank_ = 0;
  int ranks_ = 0;
};

}  // namespace sennit::command
