#include "runtime/communicator.h"

#include <algorithm>

#include "kernels/host/float_environment.h"
#include "runtime/cuda/roster.h"
#include "runtime/cuda/watchdog.h"
#include "runtime/forming.h"
#include "runtime/insight/call_text.h"
#include "runtime/net/network.h"
#include "runtime/recorder.h"
#include "runtime/sentry.h"

namespace sennit {
namespace {

static_assert(shm::kMaxRanks <= Board::kMostRanks &&
              sizeof(Board::Entry::counts) >= kCollectiveCount * sizeof(Board::Entry::Count));

// A rank's rounding mode must not move a threshold.
Selection select_alike(const Selection::Inputs& agreed) {
  const host::DefaultFloatEnvironment environment;
  return Selection(agreed);
}

}  // namespace

Communicator* Communicator::create(Parts parts) {
  const auto comm = std::make_shared<Communicator>(std::move(parts));
  comm->weak_self_ = comm;
  comm->sentry->enlist(*comm);
  comm->self_ = comm;
  return comm.get();
}

Communicator::Communicator(Parts parts)
    : sennit_comm_s{fork_generation},
      rank(parts.rank),
      size(parts.agreed.ranks),
      ranks_per_cpu(parts.ranks_per_cpu),
      shares_process(std::ranges::count(parts.neighbours, true, &Peer::shares_process) > 1),
      options(std::move(parts.options)),
      identity(parts.identity),
      sentry(std::move(parts.sentry)),
      tracer(std::move(parts.tracer)),
      segment_(std::move(parts.segment)),
      owned_board_(std::move(parts.board)),
      board(*owned_board_),
      network(std::move(parts.network)),
      selection(select_alike(parts.agreed)),
      planner(*segment_, rank, std::move(parts.neighbours), std::move(parts.graph.value()), network.get()),
      windows(network.get()),
      executor({options.kernels, slot_bytes(), &board.failure_word(), &board.own().borrowing}) {}

Communicator::~Communicator() {
  if (attachment() == nullptr) return;
  gpu::unwatch(*this);
  gpu::retire(*attachment());
}

std::shared_ptr<Communicator> Communicator::from(sennit_comm handle) {
  if (handle == nullptr) fail(SENNIT_ERROR_INVALID_ARGUMENT, "the communicator is null. Create one first.");
  if (handle->usable_in_generation == fork_generation) return static_cast<Communicator*>(handle)->share();
  if (Forming* forming = Forming::behind(handle)) return forming->await();
  fail(SENNIT_ERROR_INVALID_USAGE,
       "the communicator was made before a fork, and belongs to the parent process. "
       "Create a new one in the child.");
}

Communicator& Communicator::enter_indirectly(sennit_comm handle, Turns::User user) {
  Forming* const forming = Forming::behind(handle);
  if (Communicator* comm = forming != nullptr ? forming->settled() : nullptr) return enter_by(comm, user);
  // An abort may come while this waits, and would not know of this call.
  const std::shared_ptr<Communicator> comm = from(handle);
  comm->enter(user);
  if (!comm->is_aborted) return *comm;
  comm->turns.exit();
  throw comm->board.failure();
}

void Communicator::refuse_overlap() const {
  fail(SENNIT_ERROR_INVALID_USAGE,
       "another call is in progress{}. A communicator takes one thread at a time: add a lock, or give each thread its "
       "own communicator.",
       options.name.empty() ? " on this communicator" : on_name());
}

void Communicator::throw_failure() {
  const Error failure = board.failure();
  save_record(*this, failure);
  throw Error(failure);
}

std::string Communicator::on_name() const { return sennit::on_name(options.name); }

void Communicator::interrupt(const char* verb) {
  ++interruptions_;
  board.publish_failure(
      {SENNIT_ERROR_ABORTED,
       fmt::format("{} {} the communicator. Free it, and create another to go on.", board.describe(rank), verb),
       {rank}});
  if (attachment() != nullptr) attachment()->stop_kernels();
}

void Communicator::close() {
  if (closed_.exchange(true)) return;  // an abort may overtake a destroy
  // A peer may have to finish one of the program's other messages before it takes what is left on the network.
  const auto idle = [&] {
    if (options.idle != nullptr) options.idle(options.idle_user_data);
  };
  if (network != nullptr) network->drain(idle);
  board.leave();
  if (board.failed()) save_record(*this, board.failure());
  if (network != nullptr) network->close();
  sentry->discharge(*this);
  windows.clear();
  claim.reset();
  const auto last_share = std::move(self_);
}

}  // namespace sennit
