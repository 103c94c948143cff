// Reports each call as an event in a Chrome trace, and as an NVTX range where a tool such as Nsight listens.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "base/descriptor.h"

namespace sennit {

struct Call;

// Any thread.
class Tracer {
 public:
  struct Span {
    double start = 0;
    uint64_t range = 0;
  };

  // The process's. Null if there is neither a folder nor a tool.
  static std::shared_ptr<Tracer> shared(const std::string& folder);
  explicit Tracer(std::string folder);
  ~Tracer() { flush(); }

  Span begin(const Call& call) noexcept;
  void end(const Call& call, bool has_failed) noexcept;
  // The file is whole after each.
  void flush() noexcept;

 private:
  int track_of(const Call& call);
  void flush_locked();

  const std::string folder_;
  const void* const domain_;  // NVTX's, or null
  const uint32_t process_;    // as the trace numbers it, since pids repeat across machines
  std::mutex mutex_;
  Descriptor file_;
  size_t written_ = 0;  // without the closing bracket
  std::string unwritten_;
  std::map<std::tuple<uint64_t, int, int>, int> tracks_;
};

}  // namespace sennit
