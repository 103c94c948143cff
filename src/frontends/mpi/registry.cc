#include "registry.h"

#include <memory>
#include <mutex>
#include <unordered_map>

#include "gpu.h"
#include "predefined.h"

namespace sennit::mpi {
namespace {

// Owns the Communicators, because MPI_Finalize need not delete the attributes of those that a program never freed.
class Registry {
 public:
  static Registry& instance() {
    static auto& registry = *new Registry;  // never destroyed: exit handlers may call MPI
    return registry;
  }

  Communicator* add(MPI_Comm handle) {
    auto communicator = std::make_shared<Communicator>(handle);
    const std::lock_guard lock(mutex_);
    return (live_[handle] = std::move(communicator)).get();
  }

  void remove(MPI_Comm handle) {
    const std::lock_guard lock(mutex_);
    handle_epoch.fetch_add(1, std::memory_order_relaxed);
    if (const auto node = live_.extract(handle)) {
      served_by_removed_ += node.mapped()->served();
      node.mapped()->forget_handle();
    }
  }

  std::shared_ptr<Communicator> find(MPI_Comm handle) {
    const std::lock_guard lock(mutex_);
    const auto found = live_.find(handle);
    return found != live_.end() ? found->second : nullptr;
  }

  void remove_all() {
    const std::lock_guard lock(mutex_);
    handle_epoch.fetch_add(1, std::memory_order_relaxed);
    for (const auto& [handle, communicator] : live_) served_by_removed_ += communicator->served();
    live_.clear();
  }

  uint64_t served() {
    const std::lock_guard lock(mutex_);
    uint64_t total = served_by_removed_;
    for (const auto& [handle, communicator] : live_) total += communicator->served();
    return total;
  }

 private:
  std::mutex mutex_;
  std::unordered_map<MPI_Comm, std::shared_ptr<Communicator>> live_;
  uint64_t served_by_removed_ = 0;
};

std::atomic<uint64_t> passed_calls = 0;

// Marks a communicator while MPI frees it. A program's own attribute destructors may still run collectives there; those
// go to MPI, because an attribute set so late would never be deleted, and would answer for the handle's next owner.
class BeingFreed {
 public:
  explicit BeingFreed(const MPI_Comm* handle) : handle_(handle != nullptr ? *handle : MPI_COMM_NULL) {
    innermost_ = this;
    recent = {};
  }
  ~BeingFreed() { innermost_ = outer_; }
  BeingFreed(const BeingFreed&) = delete;
  BeingFreed& operator=(const BeingFreed&) = delete;

  static bool contains(MPI_Comm handle) {
    const BeingFreed* mark = innermost_;
    while (mark != nullptr && mark->handle_ != handle) mark = mark->outer_;
    return mark != nullptr;
  }

 private:
  static inline thread_local const BeingFreed* innermost_ = nullptr;
  MPI_Comm handle_;
  const BeingFreed* outer_ = innermost_;
};

bool mpi_is_running() {
  int initialized = 0;
  int finalized = 0;
  PMPI_Initialized(&initialized);
  PMPI_Finalized(&finalized);
  return initialized != 0 && finalized == 0;
}

// Once a process, at its first collective. Returns the key of the attribute, which a duplicate does not inherit.
int start_up() {
  predefined_types.load();
  const auto on_free = [](MPI_Comm handle, int, void*, void*) -> int {
    Registry::instance().remove(handle);
    return MPI_SUCCESS;
  };
  int key = MPI_KEYVAL_INVALID;
  PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_free, &key, nullptr);
  return key;
}

// Sennit's goes first, while the handle can still take the error of ranks that made different calls.
int free_with(int (*free_in_mpi)(MPI_Comm*), const char* call, MPI_Comm* comm) {
  const BeingFreed mark(comm);
  int error = MPI_SUCCESS;
  if (comm != nullptr && *comm != MPI_COMM_WORLD && *comm != MPI_COMM_SELF) {
    const auto communicator = Registry::instance().find(*comm);
    const Result result = communicator != nullptr ? communicator->close() : Result{};
    if (result.failed()) error = raise_sennit_error(*comm, call, result);
  }
  const int mpi_error = free_in_mpi(comm);
  return mpi_error != MPI_SUCCESS ? mpi_error : error;
}

// Here all ranks may wait for each other, which they may not in a first call that is non-blocking.
int after_init(int result) {
  if (result != MPI_SUCCESS) return result;
  if (Communicator* world = find_communicator(MPI_COMM_WORLD)) world->connect_world();
  watch_for_cuda();
  return result;
}

}  // namespace

Communicator* look_up(MPI_Comm handle) {
  if (handle == MPI_COMM_NULL || handle == MPI_Comm{} || !mpi_is_running() || BeingFreed::contains(handle)) {
    return nullptr;
  }
  static const int key = start_up();
  const uint64_t epoch = handle_epoch.load(std::memory_order_relaxed);

  Communicator* communicator = nullptr;
  int found = 0;
  if (PMPI_Comm_get_attr(handle, key, &communicator, &found) != MPI_SUCCESS) return nullptr;
  if (found == 0) {
    int inter = 0;
    PMPI_Comm_test_inter(handle, &inter);
    if (inter != 0) return nullptr;
    try {
      communicator = Registry::instance().add(handle);
    } catch (const std::bad_alloc&) {
      PMPI_Comm_call_errhandler(handle, MPI_ERR_NO_MEM);
      return nullptr;
    }
    PMPI_Comm_set_attr(handle, key, communicator);
  }
  if (recent.epoch != epoch) recent = {.epoch = epoch, .inserted = 0, .entries = {}};
  recent.entries[recent.inserted++ % RecentCommunicators::kCapacity] = {handle, communicator};
  return communicator;
}

void count_passed() { passed_calls.fetch_add(1, std::memory_order_relaxed); }

SENNIT_MPI_EXPORT void sennit_mpi_counts(uint64_t* served, uint64_t* passed) {
  if (served != nullptr) *served = Registry::instance().served();
  if (passed != nullptr) *passed = passed_calls.load(std::memory_order_relaxed);
}

SENNIT_MPI_EXPORT int MPI_Init(int* argc, char*** argv) { return after_init(PMPI_Init(argc, argv)); }

SENNIT_MPI_EXPORT int MPI_Init_thread(int* argc, char*** argv, int required, int* provided) {
  return after_init(PMPI_Init_thread(argc, argv, required, provided));
}

SENNIT_MPI_EXPORT int MPI_Comm_free(MPI_Comm* comm) { return free_with(PMPI_Comm_free, "MPI_Comm_free", comm); }

SENNIT_MPI_EXPORT int MPI_Comm_disconnect(MPI_Comm* comm) {
  return free_with(PMPI_Comm_disconnect, "MPI_Comm_disconnect", comm);
}

// MPI goes first, because it runs the destructors of MPI_COMM_SELF's attributes, which may call collectives.
SENNIT_MPI_EXPORT int MPI_Finalize() {
  int rank = 0;
  if (mpi_is_running()) PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const int result = PMPI_Finalize();
  Registry::instance().remove_all();
  const std::string text = "MPI rank " + std::to_string(rank) + ": served " +
                           std::to_string(Registry::instance().served()) + " calls, passed " +
                           std::to_string(passed_calls.load()) + " to MPI";
  sennit_log(SENNIT_LOG_INFO, text.c_str());
  return result;
}

}  // namespace sennit::mpi
