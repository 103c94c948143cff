// This process: its identity, its threads, and what becomes of Sennit's state at a fork.
#pragma once

#include <pthread.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <thread>

namespace sennit {

// 128 random bits.
struct Token {
  static Token random();
  std::string hex() const;
  auto operator<=>(const Token&) const = default;

  uint64_t high = 0;
  uint64_t low = 0;
};

uint64_t hash_text(const std::string& text);

// SENNIT_HOST_ID, if that is set.
std::string host_name();
// Equal for processes under one running kernel, which share its CPUs.
uint64_t kernel_id();
// Equal for those that are in one network namespace too, and so can pass each other descriptors.
uint64_t socket_space_id();
// Equal for those that have the same SENNIT_HOST_ID too. They share memory.
uint64_t machine_id();
// The path of a file in the folder of the library that holds this code.
std::string beside_library(const std::string& file_name);
// Unlike a pid, unique across pid namespaces.
const Token& process_token();

// Rises in a forked child. An object that remembers another value belongs to an ancestor.
extern std::atomic<uint32_t> fork_generation;

// The process's one T. A forked child gets a fresh one, and never touches its parent's, whose locks may be held. None
// is ever destroyed, since programs call Sennit from exit handlers.
template <class T>
T& per_process() {
  struct Holder {
    uint32_t generation;
    Holder* ancestor;
    T value{};
  };
  static std::atomic<Holder*> current{nullptr};
  const uint32_t generation = fork_generation.load(std::memory_order_relaxed);
  Holder* holder = current.load(std::memory_order_acquire);
  if (holder == nullptr || holder->generation != generation) {
    std::unique_ptr<Holder> fresh(new Holder{generation, holder});
    if (current.compare_exchange_strong(holder, fresh.get())) holder = fresh.release();
  }
  return holder->value;
}

// Being cancelled halfway through a call would leave its peers waiting and its state torn.
class CancellationDisabled {
 public:
  CancellationDisabled() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before_); }
  ~CancellationDisabled() { pthread_setcancelstate(before_, nullptr); }

 private:
  int before_ = 0;
};

// A thread that takes none of the program's asynchronous signals. `name` has at most 15 characters.
std::thread start_thread(const char* name, std::function<void()> body);

}  // namespace sennit
