#include "support/launch.h"

#include <malloc.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <new>
#include <thread>

#include "support/failure_relay.h"
#include "support/process.h"

namespace sennit::test {
namespace {

using Clock = std::chrono::steady_clock;

// After one rank fails, the others may be waiting for it in vain.
constexpr std::chrono::seconds kGraceAfterFailure(3);

struct Unmap {
  void operator()(Board* board) const { munmap(board, sizeof(Board)); }
};

std::unique_ptr<Board, Unmap> map_board() {
  void* memory = mmap(nullptr, sizeof(Board), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  return std::unique_ptr<Board, Unmap>(new (memory) Board);
}

// A forked child that leads a process group. Its owner kills and reaps the whole group.
class Child {
 public:
  explicit Child(const std::function<void()>& body)
      : pid_(fork_child([&] {
          setpgid(0, 0);
          prctl(PR_SET_PDEATHSIG, SIGKILL);
          body();
          std::exit(0);
        })) {
    setpgid(pid_, pid_);
  }
  Child(const Child&) = delete;
  ~Child() {
    kill(-pid_, SIGKILL);
    while (waitpid(-pid_, nullptr, 0) > 0) continue;
  }

  // Empty after a clean end. Does not reap, so the group's id cannot pass to a stranger.
  std::string complaint(bool meant_to_die) const {
    siginfo_t end = {};
    waitid(P_PID, pid_, &end, WEXITED | WNOHANG | WNOWAIT);
    if (end.si_pid == 0) return kRunning;
    if (end.si_code == CLD_EXITED) return end.si_status == 0 ? "" : "exited with " + std::to_string(end.si_status);
    return end.si_status == SIGKILL && meant_to_die ? "" : "died of signal " + std::to_string(end.si_status);
  }
  static constexpr const char* kRunning = "was still running at the time limit";

 private:
  pid_t pid_;
};

void run_rank(int index, int ranks, Board& board, const RankBody& body) {
  FailureRelay::label_thread(index);
  Rank rank(index, ranks, board);
  try {
    body(rank);
  } catch (const std::exception& error) {
    ADD_FAILURE() << "uncaught exception: " << error.what();
  }
}

void run_threads(int ranks, Board& board, const RankBody& body) {
  std::vector<std::jthread> threads;
  threads.reserve(ranks);
  for (int index = 0; index < ranks; ++index) threads.emplace_back([&, index] { run_rank(index, ranks, board, body); });
}

// Settings would override the configurations that tests choose, and the library warns of the seed as unknown.
void clear_settings() {
  for (const char* name :
       {"SENNIT_ALGORITHM", "SENNIT_PROTOCOL", "SENNIT_TIMEOUT", "SENNIT_PROCESS_VM", "SENNIT_TEST_SEED"}) {
    unsetenv(name);
  }
  setenv("SENNIT_RECORDER_DIR", "none", 1);
}

// Otherwise a sweep spends most of its time faulting in each case's buffers anew.
void keep_freed_memory() {
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
}

}  // namespace

void launch(int ranks, RanksAs mode, const RankBody& body, std::chrono::milliseconds limit) {
  ASSERT_LE(ranks, Board::kMostRanks);
  const auto board = map_board();
  const FailureRelay relay;
  prctl(PR_SET_CHILD_SUBREAPER, 1);  // so that a dead rank's children come to us
  std::fflush(nullptr);

  const int processes = mode == RanksAs::kProcesses ? ranks : 1;
  std::vector<std::unique_ptr<Child>> children(processes);
  for (int index = 0; index < processes; ++index) {
    children[index] = std::make_unique<Child>([&] {
      relay.divert();
      clear_settings();
      keep_freed_memory();
      mode == RanksAs::kProcesses ? run_rank(index, ranks, *board, body) : run_threads(ranks, *board, body);
    });
  }

  std::vector<std::string> complaints(processes, Child::kRunning);
  Clock::time_point deadline = Clock::now() + limit;
  while (std::ranges::count(complaints, Child::kRunning) > 0 && Clock::now() < deadline) {
    usleep(2000);
    bool failed = relay.any();
    for (int index = 0; index < processes; ++index) {
      complaints[index] = children[index]->complaint(board->meant_to_die[index]);
      failed |= !complaints[index].empty() && complaints[index] != Child::kRunning;
    }
    if (failed) deadline = std::min(deadline, Clock::now() + kGraceAfterFailure);
  }
  children.clear();

  relay.report();
  for (int index = 0; index < processes; ++index) {
    if (!complaints[index].empty()) ADD_FAILURE() << "process " << index << " " << complaints[index];
  }
}

}  // namespace sennit::test

// By default every process sleeps for a second as it exits.
// NOLINTNEXTLINE(bugprone-reserved-identifier): ThreadSanitizer's name
extern "C" [[gnu::visibility("default")]] const char* __tsan_default_options() { return "atexit_sleep_ms=0"; }
