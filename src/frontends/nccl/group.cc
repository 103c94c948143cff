#include "group.h"

#include <deque>
#include <utility>

namespace sennit::nccl {
namespace {

sennit_status issue(sennit_comm comm, const Call& call) {
  const auto& [kind, input, output, count, type, op, root, cuda_stream] = call;
  const sennit_stream stream = sennit_cuda_stream(cuda_stream);
  switch (kind) {
    case Call::Kind::kAllReduce:
      return sennit_all_reduce(input, output, count, type, op, comm, stream);
    case Call::Kind::kReduce:
      return sennit_reduce(input, output, count, type, op, root, comm, stream);
    case Call::Kind::kReduceScatter:
      return sennit_reduce_scatter(input, output, count, type, op, comm, stream);
    case Call::Kind::kBroadcast:
      return sennit_broadcast(input, output, count, type, root, comm, stream);
    case Call::Kind::kAllGather:
      return sennit_all_gather(input, output, count, type, comm, stream);
    case Call::Kind::kAllToAll:
      return sennit_all_to_all(input, output, count, type, comm, stream);
    case Call::Kind::kGather:
      return sennit_gather(input, output, count, type, root, comm, stream);
    case Call::Kind::kScatter:
      return sennit_scatter(input, output, count, type, root, comm, stream);
    case Call::Kind::kSend:
      return sennit_send(input, count, type, root, comm, stream);
    case Call::Kind::kRecv:
      return sennit_recv(output, count, type, root, comm, stream);
  }
  return SENNIT_ERROR_INTERNAL;
}

}  // namespace

// A key, not a thread_local object, which would be gone by the time that exit handlers make their calls.
Group& Group::of_this_thread() {
  static const pthread_key_t key = [] {
    pthread_key_t created{};
    if (pthread_key_create(&created, [](void* group) { delete static_cast<Group*>(group); }) == 0) return created;
    fail(kSystemError, "the process has run out of thread keys. Load fewer libraries.");
  }();
  auto* group = static_cast<Group*>(pthread_getspecific(key));
  if (group == nullptr) pthread_setspecific(key, group = new Group);
  return *group;
}

void Group::add(Communicator::Share comm, const Call& call) {
  check_type(call.type);
  if (call.op < 0 || (call.op >= kOpCount && call.op <= int{SENNIT_BXOR})) {
    fail(kInvalidArgument, "the operation ", call.op, " is not valid. Pass one of the ncclRedOp_t constants.");
  }
  comm->await_formed();
  if (call.root < 0 || call.root >= comm->size()) {
    fail(kInvalidArgument, "the root or peer is ", call.root, ". Give one from 0 to ", comm->size() - 1, ".");
  }
  if (comm->phase != Communicator::Phase::kOpen) {
    fail(kInvalidUsage, "the communicator has been finalized or revoked. Create another to go on.");
  }
  calls_.emplace_back(std::move(comm), call);
}

void Group::afterwards(std::function<void()> action) {
  calls_.empty() && jobs_.empty() ? action() : afterwards_.push_back(std::move(action));
}

void Group::refuse(Failure failure) {
  if (!refusal_) refusal_ = failure;
  end();  // the outermost throws the first refusal
  throw Failure(std::move(failure));
}

// Whether the outermost group has ended.
bool Group::leave() {
  if (depth_ == 0) fail(kInvalidUsage, "no group is open on this thread. Call ncclGroupStart first.");
  return --depth_ == 0;
}

Result Group::end() {
  if (!leave()) return kSuccess;
  Result result = kSuccess;
  try {
    if (refusal_) throw Failure(*refusal_);
    if (!calls_.empty()) launch_calls();
    if (!jobs_.empty()) result = run_jobs(std::exchange(jobs_, {}));
  } catch (...) {
    Failure failure = current_failure();
    clear();
    throw Failure(std::move(failure));
  }
  clear();
  return result;
}

void Group::end_without_calls() {
  if (depth_ == 1) calls_.clear();
  end();
}

void Group::launch_calls() {
  if (calls_.size() == 1) return check(issue(Communicator::Use(*calls_[0].first).inner, calls_[0].second));
  std::deque<Communicator::Use> uses;
  check(sennit_group_start());
  try {
    for (const auto& [comm, call] : calls_) check(issue(uses.emplace_back(*comm).inner, call));
  } catch (...) {
    sennit_group_clear();
    sennit_group_end();
    throw;
  }
  check(sennit_group_end());
}

void Group::clear() {
  refusal_.reset();
  calls_.clear();
  discard_jobs(std::exchange(jobs_, {}));
  // All must run: the caller has no handle left to a communicator that one was to free.
  std::optional<Failure> first;
  for (const auto& action : std::exchange(afterwards_, {})) {
    try {
      action();
    } catch (...) {
      if (!first) first = current_failure();
    }
  }
  if (first) throw Failure(std::move(*first));
}

}  // namespace sennit::nccl
