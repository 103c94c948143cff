#include "communicator.h"

#include <climits>
#include <thread>

namespace sennit::mpi {
namespace {

// Sennit's init over MPI. Ranks vote before each all-gather and once after init, so that a rank that leaves init early
// meets the others in a vote, and all reach one outcome.
class Bootstrap {
 public:
  explicit Bootstrap(MPI_Comm comm) : comm_(comm) {}

  static int all_gather(const void* send, void* receive, size_t bytes, void* self) {
    auto& bootstrap = *static_cast<Bootstrap*>(self);
    if (bootstrap.vote(bytes <= INT_MAX ? kGathering : kFailed) != kGathering) return 1;
    const int count = static_cast<int>(bytes);
    return PMPI_Allgather(send, count, MPI_BYTE, receive, count, MPI_BYTE, bootstrap.comm_) == MPI_SUCCESS ? 0 : 1;
  }

  bool cut_short() const { return votes_ != kGathering; }
  bool all_succeeded(bool succeeded) { return vote(succeeded ? kSucceeded : kFailed) == kSucceeded; }

 private:
  enum Vote { kGathering = 1, kSucceeded = 2, kFailed = 4 };

  // The union of all ranks' votes. The first round in which some rank is not gathering is the last.
  int vote(int mine) {
    if (cut_short()) return votes_;
    MPI_Request request = MPI_REQUEST_NULL;
    int error = PMPI_Iallreduce(&mine, &votes_, 1, MPI_INT, MPI_BOR, comm_, &request);
    // MPI's own wait would spin, while init's helper threads need the core that this rank is bound to.
    for (int done = 0; error == MPI_SUCCESS && done == 0; error = PMPI_Test(&request, &done, MPI_STATUS_IGNORE)) {
      std::this_thread::yield();
    }
    if (error != MPI_SUCCESS) votes_ = kFailed;
    return votes_;
  }

  MPI_Comm comm_;
  int votes_ = kGathering;
};

std::string name_of(MPI_Comm comm) {
  char name[MPI_MAX_OBJECT_NAME] = {};
  int length = 0;
  PMPI_Comm_get_name(comm, name, &length);
  return length > 0 ? name : "MPI communicator";
}

// A program may make communicators by the thousand, so only a process's first fallback is loud.
void log_fallback(const std::string& name, sennit_status status) {
  static std::atomic<bool> logged = false;
  const int first_level = status == SENNIT_ERROR_INVALID_ARGUMENT ? SENNIT_LOG_ERROR : SENNIT_LOG_WARN;
  const std::string text = "leaving \"" + name + "\" to MPI: " + sennit_last_error();
  sennit_log(logged.exchange(true) ? SENNIT_LOG_INFO : first_level, text.c_str());
}

}  // namespace

Communicator::Communicator(MPI_Comm handle) : handle_(handle) {
  PMPI_Comm_rank(handle, &rank_);
  PMPI_Comm_size(handle, &size_);
}

bool Communicator::connect() {
  if (left_to_mpi_) return false;
  const std::string name = name_of(handle_);
  sennit_config config = sennit_default_config();
  config.name = name.c_str();
  config.timeout_seconds = -1;  // an MPI rank may keep the others waiting for hours
  config.idle = keep_mpi_moving;
  config.idle_user_data = this;

  Bootstrap bootstrap(handle_);
  sennit_comm comm = nullptr;
  const sennit_status status =
      sennit_comm_init_all_gather(&comm, size_, rank_, Bootstrap::all_gather, &bootstrap, &config);
  // The ranks that know the cause report it. All ranks know UNSUPPORTED, so there one is enough.
  const bool knows_cause = status != SENNIT_SUCCESS && !bootstrap.cut_short();
  if (knows_cause && (status != SENNIT_ERROR_UNSUPPORTED || rank_ == 0)) log_fallback(name, status);

  if (bootstrap.all_succeeded(status == SENNIT_SUCCESS)) {
    sennit_ = comm;
    return true;
  }
  sennit_comm_destroy(comm);
  left_to_mpi_ = true;
  return false;
}

// A peer may be blocked on one of this rank's pending sends, which move only inside MPI calls. A probe drives them only
// if it finds nothing, so it looks where programs seldom send, and moves on from a tag that is in use.
int Communicator::keep_mpi_moving(void* self) {
  constexpr int kPortableTags = 32768;
  int& tag = static_cast<Communicator*>(self)->unused_tag_;
  int found = 0;
  PMPI_Iprobe(0, tag, MPI_COMM_SELF, &found, MPI_STATUS_IGNORE);
  if (found != 0) tag = (tag + 1) % kPortableTags;
  return 1;
}

int Communicator::abandon(int error) {
  sennit_comm_interrupt(sennit_);
  return error;
}

int Communicator::abandon_for_memory(const char* call, size_t bytes) {
  return abandon(raise_error(handle_, MPI_ERR_NO_MEM,
                             std::string(call) + " in Sennit: no memory for a copy of " + std::to_string(bytes) +
                                 " bytes. Pass contiguous, aligned buffers, or less data in one call."));
}

}  // namespace sennit::mpi
