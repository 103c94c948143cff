// The installed NCCL, loaded at run time.
#pragma once

#include <stdexcept>
#include <string>

#include "rig.h"

namespace sennit::benchmark {

// A comparison that this machine cannot make.
struct Unavailable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class Nccl {
 public:
  // `library` is a path or a soname. Throws Unavailable if it does not load.
  explicit Nccl(const std::string& library);
  ~Nccl();
  Nccl(const Nccl&) = delete;
  Nccl& operator=(const Nccl&) = delete;

  // "NCCL 2.28.3 (PATH)".
  std::string description() const;
  // The tests' own imitation, whose times mean nothing.
  bool is_stand_in() const;

  // A rank on each of the first `gpus` devices.
  void connect(int gpus);
  // The same call as the rig's own.
  void all_reduce(const Rig& rig) const;

 private:
  using Comm = struct NcclCommunicator*;

  template <typename Function>
  void find(Function*& function, const char* name) const;
  void check_nccl(int result) const;

  void* library_;
  std::vector<Comm> comms_;
  int (*get_version_)(int* version) = nullptr;
  const char* (*get_error_string_)(int result) = nullptr;
  int (*init_all_)(Comm* comms, int count, const int* devices) = nullptr;
  int (*destroy_)(Comm comm) = nullptr;
  int (*group_start_)() = nullptr;
  int (*group_end_)() = nullptr;
  int (*all_reduce_)(const void* input, void* output, size_t count, int type, int op, Comm comm,
                     cudaStream_t stream) = nullptr;
};

}  // namespace sennit::benchmark
