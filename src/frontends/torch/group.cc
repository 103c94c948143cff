#include "group.h"

#include <pthread.h>
#include <unistd.h>

#include <atomic>

namespace sennit::pytorch {
namespace {

std::mutex groups_mutex;
std::vector<std::weak_ptr<Group>> groups;

// Kept current without a system call for each operation.
pid_t this_process() {
  static std::atomic<pid_t> id = getpid();
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { id = getpid(); });
  return id;
}

// Complete when all of `parts` are.
c10::intrusive_ptr<HostWork> join_all(int rank, const std::vector<c10::intrusive_ptr<HostWork>>& parts) {
  struct Tally {
    std::mutex mutex;
    size_t left = 0;
    std::exception_ptr failure;
  };
  Operation all(c10d::OpType::COALESCED, "sennit:coalesced", at::kCPU);
  for (const auto& part : parts) {
    for (const at::Tensor& tensor : part->result()) all.add_result(tensor);
  }
  auto work = c10::make_intrusive<HostWork>(rank, all, std::weak_ptr<Lane>(), kNoTimeout);
  if (parts.empty()) work->complete(nullptr);
  const auto tally = std::make_shared<Tally>();
  tally->left = parts.size();
  for (const auto& part : parts) {
    part->getFuture()->addCallback([work, tally](c10::ivalue::Future& future) {
      std::unique_lock lock(tally->mutex);
      if (!tally->failure) tally->failure = future.exception_ptr();
      if (--tally->left > 0) return;
      lock.unlock();
      work->complete(tally->failure);
    });
  }
  return work;
}

}  // namespace

Group::Group(const Meeting& meeting, bool has_gpu)
    : rank_(meeting.rank), process_(this_process()), host_(std::make_shared<Lane>(meeting)), mail_(meeting, host_) {
  uint8_t all_have_gpus = has_gpu ? 1 : 0;
  check(sennit_all_reduce(&all_have_gpus, &all_have_gpus, 1, SENNIT_UINT8, SENNIT_MIN, host_->comm().get(),
                          SENNIT_BLOCKING));
  if (all_have_gpus == 0) return;
  Meeting second = meeting;
  second.name += ":cuda";
  gpu_ = std::make_shared<GpuLane>(second);
}

// It may hold the GIL, which a lane's thread may need, so it waits for none.
Group::~Group() {
  if (process_ != this_process()) return;
  for (const auto& lane : mail_.retire()) {
    lane->interrupt_if_busy();
    lane->release();
  }
  host_->release();
}

std::shared_ptr<Group> make_group(const Meeting& meeting, bool has_gpu) {
  auto group = std::make_shared<Group>(meeting, has_gpu);
  const std::lock_guard lock(groups_mutex);
  std::erase_if(groups, [](const auto& known) { return known.expired(); });
  groups.push_back(group);
  return group;
}

void Group::require_own_process() const {
  if (process_ != this_process()) fail("sennit: the process group was made before a fork. Make one in the child.");
}

WorkPointer Group::note(c10::intrusive_ptr<HostWork> work) {
  const std::lock_guard lock(mutex_);
  if (batch_) batch_->on_host.push_back(work);
  return work;
}

WorkPointer Group::submit(Operation operation, bool asynchronous, std::chrono::milliseconds limit) {
  require_own_process();
  if (operation.device().is_cpu()) return note(host_->submit(std::move(operation), asynchronous, limit));
  TORCH_CHECK_VALUE(operation.device().is_cuda() && gpu_ != nullptr, operation.title(), ": a tensor is on ",
                    operation.device(), ". Sennit serves the CPU, and CUDA if every rank of the group has a GPU.");
  std::unique_lock lock(mutex_);
  if (!batch_) {
    lock.unlock();
    return gpu_->submit(operation, asynchronous);
  }
  if (!batch_->on_gpu) batch_->on_gpu.emplace(c10d::OpType::COALESCED, "sennit:coalesced", operation.device());
  batch_->on_gpu->absorb(std::move(operation));
  return nullptr;
}

WorkPointer Group::send(Operation operation, const at::Tensor& tensor, int peer, int tag) {
  require_own_process();
  if (tensor.is_cpu()) return note(mail_.send(std::move(operation), tensor, peer, tag));
  operation.add_result(tensor);
  operation.add([data = operation.input(tensor), peer](sennit_comm comm, sennit_stream stream) {
    check(sennit_send(data.const_data_ptr(), data.nbytes(), SENNIT_UINT8, peer, comm, stream));
  });
  return submit(std::move(operation), true, kNoTimeout);
}

WorkPointer Group::receive(Operation operation, const at::Tensor& tensor, int peer, int tag) {
  require_own_process();
  if (tensor.is_cpu()) return note(mail_.receive(std::move(operation), tensor, peer, tag));
  operation.add([data = operation.output(tensor), peer](sennit_comm comm, sennit_stream stream) {
    check(sennit_recv(data.data_ptr(), data.nbytes(), SENNIT_UINT8, peer, comm, stream));
  });
  return submit(std::move(operation), true, kNoTimeout);
}

// Programs written for NCCL expect a barrier to wait for the GPU too.
WorkPointer Group::barrier(bool asynchronous, std::chrono::milliseconds limit) {
  require_own_process();
  if (gpu_ != nullptr) gpu_->drain();
  Operation operation(c10d::OpType::BARRIER, "sennit:barrier", at::kCPU);
  operation.add([](sennit_comm comm, sennit_stream stream) { check(sennit_barrier(comm, stream)); });
  return submit(std::move(operation), asynchronous, limit);
}

void Group::start_coalescing() {
  std::optional<Batch> abandoned = Batch();
  const std::lock_guard lock(mutex_);
  batch_.swap(abandoned);
}

void Group::cancel_coalescing() {
  std::optional<Batch> abandoned;
  const std::lock_guard lock(mutex_);
  batch_.swap(abandoned);
}

WorkPointer Group::end_coalescing() {
  std::unique_lock lock(mutex_);
  const std::optional<Batch> batch = std::exchange(batch_, std::nullopt);
  lock.unlock();
  if (!batch) fail("sennit: no coalescing is under way, or one of its calls was refused. Start it again.");
  auto on_host = join_all(rank_, batch->on_host);
  if (!batch->on_gpu) return on_host;
  WorkPointer on_gpu = gpu_->submit(*batch->on_gpu, true);
  on_host->wait(kNoTimeout);  // one Work cannot stand for both kinds
  return on_gpu;
}

sennit_status Group::status() const {
  const sennit_status status = host_->comm().status();
  return status != SENNIT_SUCCESS || gpu_ == nullptr ? status : gpu_->comm().status();
}

void Group::shut_down() {
  if (process_ != this_process()) return;
  {
    // PyTorch aborts inside a batch, and then ends it.
    Batch abandoned;
    const std::lock_guard lock(mutex_);
    if (batch_) std::swap(*batch_, abandoned);
  }
  const auto lanes = mail_.retire();
  for (const auto& lane : lanes) lane->interrupt_if_busy();
  for (const auto& lane : lanes) lane->close();
  host_->close();
  if (gpu_ != nullptr) gpu_->close();
}

void Group::abort() {
  if (process_ != this_process()) return;
  host_->interrupt();
  if (gpu_ != nullptr) gpu_->interrupt();
  for (const auto& lane : mail_.retire()) lane->interrupt();
  shut_down();
}

void Group::end_all() {
  std::unique_lock lock(groups_mutex);
  const auto known = std::exchange(groups, {});
  lock.unlock();
  for (const auto& weak : known) {
    const auto group = weak.lock();
    if (group == nullptr || group->process_ != this_process()) continue;
    group->host_->interrupt_if_busy();
    group->shut_down();
  }
}

}  // namespace sennit::pytorch
