// Lets something else end a thread's set-up, whose waits know only their sockets and their deadlines.
#pragma once

#include <functional>

namespace sennit {

class Vigilance {
 public:
  // While this lives, the thread's waits run `check`, which throws to end them. It must then keep throwing.
  explicit Vigilance(std::function<void()> check);
  ~Vigilance();
  Vigilance(const Vigilance&) = delete;

  // Runs the thread's check, if it has one. Returns the seconds until that is due again.
  static double heed();

 private:
  const std::function<void()> check_;
  Vigilance* const outer_;
  bool is_checking_ = false;
};

// A sleep that heeds.
void pause_for(double seconds);

}  // namespace sennit
