// The signals that the launcher handles. They are blocked and read in turn, so there are no handlers.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <csignal>
#include <optional>

namespace sennit::command {

struct Signal {
  int number;
  pid_t sender;        // for SIGCHLD, the first child that ended since the previous one
  bool from_keyboard;  // so the terminal's whole foreground group already has it
};

// Does this signal ask the job to end? The others that are forwarded mean whatever the program likes.
bool ends_job(int signal);

class Signals {
 public:
  using Clock = std::chrono::steady_clock;

  // Blocks SIGCHLD and the signals to forward. One that the caller ignores, as nohup does, stays ignored.
  Signals();

  // Empty at the deadline, and possibly sooner.
  std::optional<Signal> wait(Clock::time_point deadline = Clock::time_point::max()) const;
  // Waits for one signal only.
  static std::optional<Signal> wait_for(int number, Clock::duration limit);
  // Passes a signal to another process that reads it with this class.
  static void relay(const Signal& signal, pid_t process);
  // Returns to the mask from before construction.
  void restore() const;

 private:
  sigset_t handled_;
  sigset_t original_mask_;
};

}  // namespace sennit::command
