// All that the benchmark asks of CUDA. The runtime is loaded at the first use, so the command starts without it.
// A process that has used it must not fork ranks.
#pragma once

#include <cstddef>
#include <memory>
#include <string>

namespace sennit::command {

struct GpuSurvey {
  int count = 0;
  std::string obstacle;  // if there are none: why, and what to do
};
GpuSurvey survey_gpus();

// One GPU, and the stream on which all of this process's ranks there make their calls.
class Gpu {
 public:
  // Frees what it points to.
  using Handle = std::shared_ptr<void>;

  static std::unique_ptr<Gpu> open(int device);
  virtual ~Gpu() = default;

  virtual int device() const = 0;
  virtual std::string name() const = 0;
  virtual std::string bus_id() const = 0;
  virtual void* stream() const = 0;
  virtual void synchronize() const = 0;

  // Null if there is no room.
  virtual Handle allocate(size_t bytes) const = 0;
  // In either direction, after the stream's earlier work. Returns when it is done.
  virtual void copy(void* to, const void* from, size_t bytes) const = 0;

  virtual void begin_capture() const = 0;
  virtual Handle end_capture() const = 0;
  virtual void launch(const Handle& graph) const = 0;
};

}  // namespace sennit::command
