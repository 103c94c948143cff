// The runtime reads its settings once and never recovers from a fault, so each test uses it in a process of its own.
#pragma once

#include <cuda_runtime_api.h>
#include <gmock/gmock.h>
#include <sys/types.h>

#include <functional>
#include <map>
#include <string>

#include "gpusim/gpusim.h"

#define EXPECT_OK(call) EXPECT_EQ(call, cudaSuccess)

namespace gpusim::test {

using Environment = std::map<std::string, std::string>;

struct Ending {
  int status;          // as from waitpid; 0 if it exited and met all its expectations
  std::string errors;  // its standard error stream
};

// Runs `body` in a fork that has only these settings of the simulator, and exits normally afterwards.
class Process {
 public:
  Process(const Environment& environment, const std::function<void()>& body);
  Ending wait();

 private:
  int errors_;
  pid_t id_;
};

// Both fail the test if the process does, and return its standard error stream.
std::string simulate(const Environment& environment, const std::function<void()>& body);
inline std::string simulate(const std::function<void()>& body) { return simulate({}, body); }

gpusim_counters counts();
// On the current device, and zero by the time that they are returned.
int* device_words(size_t count = 1);
int* pinned_word();
int read_word(const int* word);
cudaStream_t new_stream(unsigned flags = cudaStreamNonBlocking);
cudaEvent_t new_event();
// Gives work that is wrongly free to run the time to do so.
void linger();

// Holds up a stream of the current device with a spinning kernel.
class Gate {
 public:
  explicit Gate(cudaStream_t stream);
  void open();
  // Opens a little after `call` has begun, and tells whether it returned only then.
  bool holds_up(const std::function<void()>& call);

 private:
  int* flag_;
};

}  // namespace gpusim::test
