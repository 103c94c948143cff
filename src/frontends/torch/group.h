// A process group's lanes: which one an operation takes, and how they end.
#pragma once

#include <torch/csrc/distributed/c10d/Types.hpp>

#include "gpu.h"
#include "mail.h"

namespace sennit::pytorch {

using WorkPointer = c10::intrusive_ptr<c10d::Work>;

class Group {
 public:
  // Collective. It serves CUDA tensors if every rank has a GPU.
  Group(const Meeting& meeting, bool has_gpu);
  Group(const Group&) = delete;
  Group& operator=(const Group&) = delete;
  ~Group();

  // On the GPU these three give null while coalescing, as NCCL's do.
  WorkPointer submit(Operation operation, bool asynchronous, std::chrono::milliseconds limit);
  WorkPointer send(Operation operation, const at::Tensor& tensor, int peer, int tag);
  WorkPointer receive(Operation operation, const at::Tensor& tensor, int peer, int tag);
  WorkPointer barrier(bool asynchronous, std::chrono::milliseconds limit);

  void start_coalescing();
  WorkPointer end_coalescing();
  void cancel_coalescing();

  sennit_status status() const;
  // Finishes the collectives, and cancels the sends and receives, which may never be matched.
  void shut_down();
  // Fails every rank's waiting and later calls.
  void abort();
  // For the interpreter's exit, after which no thread may touch a tensor. Aborts those that still have host work.
  static void end_all();

 private:
  struct Batch {
    std::optional<Operation> on_gpu;
    std::vector<c10::intrusive_ptr<HostWork>> on_host;
  };

  WorkPointer note(c10::intrusive_ptr<HostWork> work);
  void require_own_process() const;

  int rank_;
  pid_t process_;
  std::shared_ptr<Lane> host_;
  std::shared_ptr<GpuLane> gpu_;
  Mail mail_;
  std::mutex mutex_;
  std::optional<Batch> batch_;
};

// Makes one that `end_all` knows of.
std::shared_ptr<Group> make_group(const Meeting& meeting, bool has_gpu);

}  // namespace sennit::pytorch
