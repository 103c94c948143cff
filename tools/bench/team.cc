#include "bench/team.h"

namespace sennit::command {

Team::Team(const Job& job, int size, int gpus) {
  job.all_or_none([&] {
    for (int index = 0; index < size; ++index) {
      const int rank = job.process() * size + index;
      if (index < gpus) gpus_.push_back(Gpu::open(rank % gpus));
      members_.push_back({rank, job.processes() * size, job.comm(), gpus > 0 ? gpus_[index % gpus].get() : nullptr});
    }
  });
  // On GPUs the job's own calls stay apart, where they cannot make a measured call wait.
  if (size > 1 || gpus > 0) form_communicator(job);
}

Team::Team(const Job& job, const Team& like) : gpus_(like.gpus_), members_(like.members_) { form_communicator(job); }

void Team::form_communicator(const Job& job) {
  sennit_unique_id id{};
  require(sennit_get_unique_id(&id));
  id = job.gather(&id)[0];
  sennit_config config = sennit_default_config();
  config.name = "bench";
  together([&](size_t i) { return sennit_comm_init_rank(&members_[i].comm, ranks(), id, members_[i].rank, &config); });
  for (const Member& member : members_) own_comms_.emplace_back(member.comm);
  if (!gpus_.empty())
    together([&](size_t i) { return sennit_comm_attach_cuda(members_[i].comm, members_[i].gpu->device()); });
}

void Team::synchronize() const {
  for (const auto& gpu : gpus_) gpu->synchronize();
}

void Team::require_success() const {
  if (gpus_.empty()) return;
  for (const Member& member : members_) require(sennit_comm_status(member.comm));
}

Team::Graphs Team::capture(const std::function<void()>& calls) const {
  for (const auto& gpu : gpus_) gpu->begin_capture();
  calls();
  Graphs graphs;
  for (const auto& gpu : gpus_) graphs.push_back(gpu->end_capture());
  return graphs;
}

void Team::launch(const Graphs& graphs) const {
  for (size_t i = 0; i < gpus_.size(); ++i) gpus_[i]->launch(graphs[i]);
}

}  // namespace sennit::command
