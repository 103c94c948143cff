// The ranks under test that this process drives, all from one thread.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "bench/gpu.h"
#include "bench/job.h"

namespace sennit::command {

struct Member {
  int rank;
  int ranks;
  sennit_comm comm;
  const Gpu* gpu;  // null on the host

  sennit_stream stream() const { return gpu ? sennit_cuda_stream(gpu->stream()) : SENNIT_BLOCKING; }
};

class Team {
 public:
  // A graph for each GPU.
  using Graphs = std::vector<Gpu::Handle>;

  // Collective. Each process has `size` consecutive ranks. A rank takes the GPU of its number modulo `gpus`, or host
  // memory if there are none.
  Team(const Job& job, int size, int gpus);
  // Collective. The same ranks, GPUs and streams, on a new communicator.
  Team(const Job& job, const Team& like);

  std::span<const Member> members() const { return members_; }
  int ranks() const { return members_[0].ranks; }

  // Runs `step(index)` for each member, in one group if there are several. A refused call leaves the group open,
  // since ending it would start calls that wait for that one.
  template <typename Step>
  void together(Step step) const {
    if (members_.size() == 1) return require(step(0));
    require(sennit_group_start());
    for (size_t index = 0; index < members_.size(); ++index) require(step(index));
    require(sennit_group_end());
  }

  // Waits for the queued calls. Whether they succeeded is for require_success to say.
  void synchronize() const;
  void require_success() const;

  Graphs capture(const std::function<void()>& calls) const;
  void launch(const Graphs& graphs) const;

 private:
  struct Destroy {
    void operator()(sennit_comm comm) const { sennit_comm_destroy(comm); }
  };
  void form_communicator(const Job& job);

  std::vector<std::shared_ptr<Gpu>> gpus_;
  std::vector<std::unique_ptr<sennit_comm_s, Destroy>> own_comms_;
  std::vector<Member> members_;
};

}  // namespace sennit::command
