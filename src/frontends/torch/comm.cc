#include "comm.h"

#include <algorithm>
#include <cstring>
#include <thread>
#include <utility>

namespace sennit::pytorch {
namespace {

std::string key_of(const Meeting& meeting, int rank) { return "sennit/" + meeting.name + "/" + std::to_string(rank); }

template <class Condition>
void poll_until(Condition is_met) {
  using std::chrono::microseconds;
  for (microseconds pause(50); !is_met(); pause = std::min(pause * 2, microseconds(20'000))) {
    std::this_thread::sleep_for(pause);
  }
}

}  // namespace

void fail(const std::string& text) { C10_THROW_ERROR(DistBackendError, text); }

void check(sennit_status status) {
  if (status != SENNIT_SUCCESS) fail(sennit_last_error());
}

// Each rank has a key of its own and deletes it after joining, so only a rank that died first leaves a stale id behind.
sennit_unique_id Comm::exchange_id(const Meeting& meeting, const Comm* parent) const {
  sennit_unique_id id{};
  if (meeting.rank == 0) {
    check(sennit_get_unique_id(&id));
    const std::vector<uint8_t> bytes(std::begin(id.bytes), std::end(id.bytes));
    for (int rank = 1; rank < meeting.size; ++rank) meeting.store->set(key_of(meeting, rank), bytes);
    return id;
  }
  // A store's own wait could not be interrupted, and would keep this process's other threads from the store.
  const std::string key = key_of(meeting, meeting.rank);
  const auto start = std::chrono::steady_clock::now();
  poll_until([&] {
    if (meeting.store->check({key})) return true;
    throw_if_failed();
    if (parent != nullptr) parent->throw_if_failed();
    if (meeting.timeout.count() > 0 && std::chrono::steady_clock::now() - start > meeting.timeout) {
      fail(c10::str("sennit: timed out after ", meeting.timeout.count(), " ms waiting for the first rank of \"",
                    meeting.name, "\". Check that it makes the matching call, or raise the group's timeout."));
    }
    return false;
  });
  const std::vector<uint8_t> bytes = meeting.store->get(key);
  if (bytes.size() != sizeof id.bytes) fail("sennit: the store's key " + key + " holds no id. Leave it to Sennit.");
  std::memcpy(id.bytes, bytes.data(), sizeof id.bytes);
  return id;
}

// torchrun keeps its store over a restart, so the id that a rank finds first may be that of a dead job.
void Comm::form(const Meeting& meeting, const Comm* parent) {
  while (!join(meeting, parent)) free();
  throw_if_failed();
}

// False if a newer id has come meanwhile.
bool Comm::join(const Meeting& meeting, const Comm* parent) {
  const sennit_unique_id id = exchange_id(meeting, parent);
  sennit_config config = sennit_default_config();
  config.name = meeting.name.c_str();
  config.timeout_seconds = meeting.timeout.count() > 0 ? std::chrono::duration<double>(meeting.timeout).count() : -1;
  config.nonblocking = 1;
  {
    const std::lock_guard lock(mutex_);
    check(sennit_comm_init_rank(&handle_, meeting.size, id, meeting.rank, &config));
    if (interrupted_) sennit_comm_interrupt(handle_);
  }
  const std::string key = key_of(meeting, meeting.rank);
  bool is_stale = false;
  poll_until([&] {
    const sennit_status state = status();
    if (state == SENNIT_SUCCESS) return true;
    is_stale = meeting.rank != 0 && !std::ranges::equal(meeting.store->get(key),
                                                        std::vector<uint8_t>(std::begin(id.bytes), std::end(id.bytes)));
    if (is_stale || state != SENNIT_IN_PROGRESS) return true;
    if (parent != nullptr) parent->throw_if_failed();
    return false;
  });
  if (meeting.rank != 0 && !is_stale) meeting.store->deleteKey(key);
  return !is_stale;
}

sennit_comm Comm::get() const {
  if (handle_ == nullptr) fail("sennit: the process group was destroyed or aborted, or never formed. Make a new one.");
  return handle_;
}

sennit_status Comm::status() const {
  const std::lock_guard lock(mutex_);
  if (handle_ != nullptr) return sennit_comm_status(handle_);
  return interrupted_ ? SENNIT_ERROR_ABORTED : SENNIT_SUCCESS;
}

void Comm::throw_if_failed() const {
  const std::lock_guard lock(mutex_);
  if (handle_ != nullptr) return check(sennit_comm_status(handle_));
  if (interrupted_) fail("sennit: the process group was aborted. Make a new one.");
}

void Comm::interrupt() {
  const std::lock_guard lock(mutex_);
  interrupted_ = true;
  if (handle_ != nullptr) sennit_comm_interrupt(handle_);
}

void Comm::free() {
  std::unique_lock lock(mutex_);
  sennit_comm handle = std::exchange(handle_, nullptr);
  const bool interrupted = interrupted_;
  lock.unlock();
  if (handle == nullptr) return;
  // Either logs its own failure, and nobody is left to act on one.
  (interrupted || sennit_comm_status(handle) == SENNIT_IN_PROGRESS ? sennit_comm_abort : sennit_comm_destroy)(handle);
}

}  // namespace sennit::pytorch
