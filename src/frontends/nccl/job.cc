#include "job.h"

#include <csignal>
#include <future>
#include <thread>

namespace sennit::nccl {
namespace {

using Outcome = std::optional<Failure>;

struct Tickets {
  uint64_t subject;
  uint64_t made;
};

// The tickets of all a group's jobs are taken together, so that two threads' jobs cannot wait for each other.
std::vector<Tickets> take_tickets(const std::vector<Job>& jobs) {
  static std::mutex mutex;
  std::vector<Tickets> tickets;
  tickets.reserve(jobs.size());
  const std::lock_guard lock(mutex);
  for (const Job& job : jobs) {
    tickets.push_back({job.subject ? job.subject->take_ticket() : 0, job.made ? job.made->take_ticket() : 0});
  }
  return tickets;
}

Outcome perform(const Job& job, Tickets tickets) {
  if (job.made) job.made->begin_job(tickets.made, job.subject);
  if (job.subject) job.subject->begin_job(tickets.subject, job.made);
  Outcome outcome;
  try {
    job.work();
  } catch (...) {
    outcome = current_failure();
  }
  // The child first: programs poll the parent, and then use the child.
  if (job.made) job.made->end_job(outcome);
  if (job.subject) job.subject->end_job(job.blocking ? std::nullopt : outcome);
  return outcome;
}

// The program's handlers must not run on a thread of ours.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before_);
  }
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_;
};

// No job starts until every thread exists, or some would wait for a rank that never comes.
std::vector<std::future<Outcome>> start_jobs(const std::vector<Job>& jobs) {
  std::promise<std::vector<Tickets>> all_exist;
  const auto tickets = all_exist.get_future().share();
  std::vector<std::future<Outcome>> outcomes;
  const SignalsBlocked blocked;
  for (size_t i = 0; i < jobs.size(); ++i) {
    std::packaged_task task([job = jobs[i], tickets, i] { return perform(job, tickets.get()[i]); });
    outcomes.push_back(task.get_future());
    try {
      std::thread(std::move(task)).detach();
    } catch (const std::system_error& error) {
      fail(kSystemError, "could not start a thread: ", error.what(), ". Raise the limit on processes.");
    }
  }
  all_exist.set_value(take_tickets(jobs));
  return outcomes;
}

}  // namespace

Result run_jobs(const std::vector<Job>& jobs) {
  try {
    std::vector<std::future<Outcome>> outcomes = start_jobs(jobs);
    if (std::ranges::none_of(jobs, &Job::blocking)) return kInProgress;
    for (const auto& outcome : outcomes) outcome.wait();
    for (auto& outcome : outcomes) {
      if (Outcome failure = outcome.get()) throw Failure(std::move(*failure));
    }
    return kSuccess;
  } catch (...) {
    discard_jobs(jobs);
    throw;
  }
}

void discard_jobs(const std::vector<Job>& jobs) {
  for (const Job& job : jobs) {
    if (!job.made) continue;
    Communicator::forget(job.made.get());
    job.made->abort();
    *job.made_at = nullptr;
  }
}

}  // namespace sennit::nccl
