// A communicator whose ranks meet through PyTorch's store, and which any thread may interrupt.
#pragma once

#include <sennit/sennit.h>

#include <chrono>
#include <mutex>
#include <string>
#include <torch/csrc/distributed/c10d/Store.hpp>

namespace sennit::pytorch {

// Both throw torch.distributed.DistBackendError.
[[noreturn]] void fail(const std::string& text);
void check(sennit_status status);

struct Meeting {
  c10::intrusive_ptr<c10d::Store> store;
  std::string name;  // for messages, and the key in the store
  std::chrono::milliseconds timeout;
  int rank;
  int size;
};

class Comm {
 public:
  Comm() = default;
  Comm(const Comm&) = delete;
  Comm& operator=(const Comm&) = delete;
  ~Comm() { free(); }

  // Collective. It gives up once `parent`, if any, has failed.
  void form(const Meeting& meeting, const Comm* parent = nullptr);

  // For one thread at a time, and never during `free`. Throws unless the communicator has formed and is not freed.
  sennit_comm get() const;

  // These four: any thread.
  sennit_status status() const;
  void throw_if_failed() const;
  void interrupt();
  void free();

 private:
  bool join(const Meeting& meeting, const Comm* parent);
  sennit_unique_id exchange_id(const Meeting& meeting, const Comm* parent) const;

  mutable std::mutex mutex_;
  sennit_comm handle_ = nullptr;
  bool interrupted_ = false;
};

}  // namespace sennit::pytorch
