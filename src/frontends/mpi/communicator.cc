#include "communicator.h"

#include <climits>
#include <thread>

#include "invitation.h"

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

// Ranks in one MPI_COMM_WORLD all say yes; where worlds were merged, all say no.
bool lies_in_world(MPI_Comm comm) {
  MPI_Group members = MPI_GROUP_NULL, world = MPI_GROUP_NULL, strangers = MPI_GROUP_NULL;
  int count = 0;
  PMPI_Comm_group(comm, &members);
  PMPI_Comm_group(MPI_COMM_WORLD, &world);
  PMPI_Group_difference(members, world, &strangers);
  PMPI_Group_size(strangers, &count);
  for (MPI_Group* group : {&members, &world, &strangers}) {
    if (*group != MPI_GROUP_EMPTY) PMPI_Group_free(group);
  }
  return count == 0;
}

sennit_config config_for(const std::string& name) {
  sennit_config config = sennit_default_config();
  config.name = name.c_str();
  config.timeout_seconds = -1;  // an MPI rank may keep the others waiting for hours
  config.idle = [](void*) { return keep_mpi_moving() ? 1 : 0; };
  return config;
}

std::atomic<bool> world_is_served = false;

}  // namespace

// The first job of a communicator whose first call is non-blocking.
class Communicator::Start final : public Job {
 public:
  explicit Start(Communicator& comm)
      : Job(false), comm_(comm), name_(name_of(comm.handle())), invitation_(comm.handle(), comm.rank_) {}

  Invitation& invitation() { return invitation_; }

  void run() override {
    const sennit_config config = config_for(name_);
    const sennit_unique_id* id = invitation_.await();
    if (id == nullptr) return fail("rank 0 could not make an id. See its log.");
    // A communicator from an id holds a descriptor, and one that is split from it does not.
    sennit_comm first = nullptr, lasting = nullptr;
    if (sennit_comm_init_rank(&first, comm_.size_, *id, comm_.rank_, &config) != SENNIT_SUCCESS ||
        sennit_comm_split(first, 0, 0, &lasting, &config) != SENNIT_SUCCESS) {
      fail(sennit_last_error());
    }
    sennit_comm_destroy(first);
    comm_.sennit_ = lasting;
    if (comm_.abandoned_ && lasting != nullptr) sennit_comm_interrupt(lasting);
  }

 private:
  void fail(const std::string& cause) {
    comm_.failed_start_ = {SENNIT_ERROR_SYSTEM, "could not start on \"" + name_ + "\": " + cause};
  }

  Communicator& comm_;
  std::string name_;
  Invitation invitation_;
};

Communicator::Communicator(MPI_Comm handle) : handle_(handle) {
  PMPI_Comm_rank(handle, &rank_);
  PMPI_Comm_size(handle, &size_);
}

Communicator::~Communicator() { sennit_comm_destroy(sennit_); }

bool Communicator::connect() {
  const std::string name = name_of(handle());
  const sennit_config config = config_for(name);
  Bootstrap bootstrap(handle());
  sennit_comm comm = nullptr;
  const sennit_status status =
      sennit_comm_init_all_gather(&comm, size_, rank_, Bootstrap::all_gather, &bootstrap, &config);
  // The ranks that know the cause report it. All ranks know UNSUPPORTED, so there one is enough.
  const bool knows_cause = status != SENNIT_SUCCESS && !bootstrap.cut_short();
  if (knows_cause && (status != SENNIT_ERROR_UNSUPPORTED || rank_ == 0)) log_fallback(name, status);

  if (!bootstrap.all_succeeded(status == SENNIT_SUCCESS)) {
    sennit_comm_destroy(comm);
    state_ = State::kLeftToMpi;
    return false;
  }
  sennit_ = comm;
  state_ = State::kServed;
  return true;
}

void Communicator::connect_world() { world_is_served = ready(); }

bool Communicator::become_ready() {
  if (state_ == State::kLeftToMpi || (state_ == State::kNew && !connect())) return false;
  while (!queue_.is_empty()) {
    tend_start();
    queue_.help();
  }
  at_hand_ = sennit_;
  return true;
}

// A start in the background cannot fall back to MPI, so it is tried only where settings and routes are known to work.
bool Communicator::ready_to_queue() {
  if (state_ != State::kNew) return state_ == State::kServed;
  if (size_ == 1) return connect();
  if (!world_is_served || !lies_in_world(handle())) return false;
  start_ = std::make_unique<Start>(*this);
  enqueue(*start_);
  queue_.hurry();
  state_ = State::kServed;
  return true;
}

void Communicator::enqueue(Job& job) {
  at_hand_ = nullptr;
  queue_.push(job);
}

bool Communicator::tend_start() { return start_ == nullptr || start_->invitation().test(); }

int Communicator::abandon(int error) {
  abandoned_ = true;
  // No request may be left to keep this object for a start that is under way.
  if (start_ != nullptr && !(start_->is_done() && tend_start())) for_ever_ = shared_from_this();
  if (sennit_comm comm = sennit_) sennit_comm_interrupt(comm);
  return error;
}

Result Communicator::close() {
  if (!queue_.is_empty()) return {};
  at_hand_ = nullptr;
  state_ = State::kLeftToMpi;
  return Result::of(sennit_comm_destroy(sennit_.exchange(nullptr)));
}

}  // namespace sennit::mpi
