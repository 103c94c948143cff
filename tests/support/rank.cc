#include "support/rank.h"

#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstring>
#include <stdexcept>

#include "support/process.h"

namespace sennit::test {

void Rank::barrier() {
  const int total = ++barriers_ * size;
  ++board_.arrivals;
  wait_until([&] { return board_.arrivals >= total; });
}

void Rank::all_gather(const void* send, void* receive, size_t bytes) {
  if (bytes > Board::kNoteBytes) throw std::length_error("the board's notes are too small for this all-gather");
  std::memcpy(board_.notes[index], send, bytes);
  barrier();
  for (int rank = 0; rank < size; ++rank) {
    std::memcpy(static_cast<std::byte*>(receive) + rank * bytes, board_.notes[rank], bytes);
  }
  barrier();
}

std::vector<uint64_t> Rank::all_gather(uint64_t value) {
  std::vector<uint64_t> values(size);
  all_gather(&value, values.data(), sizeof value);
  return values;
}

sennit_unique_id Rank::new_id() {
  sennit_unique_id mine = {};
  if (index == 0) {
    EXPECT_OK(sennit_get_unique_id(&mine));
  }
  std::vector<sennit_unique_id> ids(size);
  all_gather(&mine, ids.data(), sizeof mine);
  return ids[0];
}

Comm Rank::join(const sennit_config& config) {
  Comm comm;
  if (sennit_comm_init_rank(comm.out(), size, new_id(), index, &config) != SENNIT_SUCCESS) {
    throw std::runtime_error(std::string("init failed: ") + sennit_last_error());
  }
  return comm;
}

void Rank::await(int total) const {
  wait_until([&] { return posts() >= total; });
}

void Rank::die() {
  board_.meant_to_die[index] = true;
  kill(getpid(), SIGKILL);
  for (;;) pause();
}

void Rank::stop_until(int total, double seconds) {
  const pid_t stopped = getpid();
  const auto end = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
  EXPECT_TRUE(exits_cleanly(fork_child([&] {
    kill(stopped, SIGSTOP);
    wait_until([&] { return posts() >= total || std::chrono::steady_clock::now() > end; });
    kill(stopped, SIGCONT);
  })));
}

testing::AssertionResult works(sennit_comm comm) {
  int rank = 0;
  int size = 0;
  sennit_status status = sennit_comm_rank(comm, &rank);
  if (status == SENNIT_SUCCESS) status = sennit_comm_size(comm, &size);
  int32_t sum = rank + 1;
  if (status == SENNIT_SUCCESS) {
    status = sennit_all_reduce(&sum, &sum, 1, SENNIT_INT32, SENNIT_SUM, comm, SENNIT_BLOCKING);
  }
  if (status != SENNIT_SUCCESS) return succeeded(status);
  if (sum == size * (size + 1) / 2) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "the numbers from 1 to " << size << " summed to " << sum;
}

}  // namespace sennit::test
