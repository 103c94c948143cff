#include "runtime/driver.h"

#include "runtime/diagnosis.h"
#include "runtime/waiter.h"

namespace sennit {
namespace {

using host::Progress;

// Throws if the chain cannot go on.
Progress advance(Chain& chain, bool patient) {
  Call& call = *chain.next;
  Communicator& comm = *call.comm;
  comm.throw_if_failed();
  if (!chain.running) chain.running = call.start();
  const Progress progress =
      chain.running
          ? comm.executor.advance(*call.plan, call.binding, patient && !call.plan->leaves_machine ? polls_for(comm) : 0)
          : Progress::kDone;
  if (progress == Progress::kFailed) throw explain(Wait::of(call), comm.executor.fault());
  if (chain.suspicion && progress == Progress::kStalled) throw Error(*chain.suspicion);
  chain.suspicion.reset();
  if (progress == Progress::kDone) {
    if (std::exchange(chain.running, false)) call.end_span(false);
    ++chain.next;
  }
  return progress;
}

}  // namespace

std::optional<Error> drive(std::span<Chain> chains, bool blocking, const std::function<void(Communicator&)>& on_end) {
  std::optional<Error> first_failure;
  std::optional<Error> trouble;  // of the waiting itself, which ends every chain
  Waiter waiter(chains, blocking);
  for (size_t unfinished = chains.size(); unfinished != 0;) {
    bool advanced = false;
    for (Chain& chain : chains) {
      if (chain.next == chain.end) continue;
      Communicator& comm = *chain.next->comm;
      try {
        if (trouble) throw Error(*trouble);
        if (advance(chain, unfinished == 1 && waiter.is_fresh()) == Progress::kStalled) continue;
      } catch (...) {
        const Error failure = fail_communicator(comm, current_error());
        if (chain.running) chain.next->end_span(true);
        if (!first_failure) first_failure = failure;
        chain = {chain.end, chain.end};
      }
      advanced = true;
      waiter.note_progress();
      if (chain.next != chain.end) continue;
      --unfinished;
      if (on_end) on_end(comm);
    }
    try {
      if (!advanced) waiter.wait();
    } catch (...) {
      trouble = current_error();
    }
  }
  return first_failure;
}

void run_alone(Call& call) {
  call.comm->drain();
  call.comm->throw_if_failed();
  if (call.start()) finish_alone(call);
}

void finish_alone(Call& started) {
  Chain chain{&started, &started + 1, true};
  if (const auto failure = drive({&chain, 1}, true, nullptr)) throw Error(*failure);
}

}  // namespace sennit
