#include "request.h"

#include <mutex>
#include <unordered_map>

namespace sennit::mpi {
namespace {

struct Requests {
  static Requests& instance() {
    static auto& requests = *new Requests;  // never destroyed: exit handlers may call MPI
    return requests;
  }

  std::mutex mutex;
  std::unordered_map<MPI_Request, std::shared_ptr<Request>> open;
};

// A failure is not reported here, since MPI would raise it on MPI_COMM_WORLD.
int give_empty_status(void*, MPI_Status* status) {
  status->MPI_SOURCE = MPI_ANY_SOURCE;
  status->MPI_TAG = MPI_ANY_TAG;
  status->MPI_ERROR = MPI_SUCCESS;
  PMPI_Status_set_cancelled(status, 0);
  return PMPI_Status_set_elements(status, MPI_BYTE, 0);
}

}  // namespace

int Request::start(const std::shared_ptr<Request>& request, MPI_Request& handle) {
  // Runs before MPI can reuse the handle. MPI forbids freeing a collective's request early; one that is stays for ever.
  const auto forget = [](void* state) -> int {
    auto& self = *static_cast<Request*>(state);
    Requests& requests = Requests::instance();
    const std::lock_guard lock(requests.mutex);
    auto entry = requests.open.extract(self.handle_);
    if (!entry) return MPI_SUCCESS;
    if (!self.complete_) self.for_ever_ = entry.mapped();
    open_requests.fetch_sub(1, std::memory_order_relaxed);
    return MPI_SUCCESS;
  };
  const auto never_cancel = [](void*, int) -> int { return MPI_SUCCESS; };
  request->transfer_.outlive_arguments();
  if (const int error = PMPI_Grequest_start(give_empty_status, forget, never_cancel, request.get(), &handle)) {
    return error;
  }
  request->handle_ = handle;
  Requests& requests = Requests::instance();
  {
    const std::lock_guard lock(requests.mutex);
    requests.open[handle] = request;
  }
  open_requests.fetch_add(1, std::memory_order_relaxed);
  request->comm_->enqueue(*request);
  return MPI_SUCCESS;
}

std::shared_ptr<Request> Request::find(MPI_Request handle) {
  Requests& requests = Requests::instance();
  const std::lock_guard lock(requests.mutex);
  const auto found = requests.open.find(handle);
  return found != requests.open.end() ? found->second : nullptr;
}

void Request::run() {
  result_ = comm_->run([this](sennit_comm comm) { return transfer_.run(comm); });
}

bool Request::test() {
  if (complete_) return true;
  if (!comm_->tend_start() || !is_done()) {
    comm_->queue().hurry();
    return false;
  }
  try {
    if (!result_.failed()) delivery_error_ = transfer_.deliver();
  } catch (const std::bad_alloc&) {
    delivery_error_ = raise_no_memory(comm_->handle(), transfer_.call());
  }
  complete_ = true;
  PMPI_Grequest_complete(handle_);
  return true;
}

void Request::wait() {
  while (!comm_->tend_start() || !is_done()) comm_->queue().help();
  test();
}

int Request::conclude() {
  return result_.failed() ? raise_sennit_error(comm_->handle(), transfer_.call(), result_) : delivery_error_;
}

}  // namespace sennit::mpi
