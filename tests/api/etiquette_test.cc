// The library lives in other people's processes, and must not end them or keep them alive.
#include <pthread.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <thread>

#include "support/ints.h"
#include "support/launch.h"

namespace sennit::test {
namespace {

TEST(Etiquette, LoggingToAClosedPipeRaisesNoSignal) {
  run_alone([] {
    int ends[2];
    ASSERT_EQ(pipe(ends), 0);
    const int error_output = dup(STDERR_FILENO);
    close(ends[0]);
    dup2(ends[1], STDERR_FILENO);
    signal(SIGPIPE, SIG_DFL);
    sennit_log(SENNIT_LOG_ERROR, "nobody reads this");
    dup2(error_output, STDERR_FILENO);
    sigset_t pending;
    sigpending(&pending);
    EXPECT_FALSE(sigismember(&pending, SIGPIPE));
  });
}

int count_lifeline_threads() {
  int count = 0;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string name;
    std::ifstream(task.path() / "comm") >> name;
    count += name.starts_with("sennit-lifeline") ? 1 : 0;
  }
  return count;
}

TEST(Etiquette, NoThreadOutlivesTheLastCommunicator) {
  run_processes(1, [](Rank& rank) {
    Comm comm = rank.join();
    EXPECT_EQ(count_lifeline_threads(), 1);
    ASSERT_OK(sennit_comm_destroy(comm.release()));
    // A joined thread may stay listed for a moment.
    while (count_lifeline_threads() != 0) std::this_thread::yield();
  });
}

TEST(Etiquette, ACancelledThreadFinishesItsCall) {
  run_processes(2, [](Rank& rank) {
    sennit_config config = sennit_default_config();
    config.idle_user_data = &rank;
    config.idle = [](void* waiting) {
      if (static_cast<Rank*>(waiting)->index != 0) return 1;
      pthread_cancel(pthread_self());
      pthread_testcancel();
      static_cast<Rank*>(waiting)->post();
      return 1;
    };
    const Comm comm = rank.join(config);
    if (rank.index == 1) rank.await(1);
    Ints data = {1};
    sennit_status status = SENNIT_IN_PROGRESS;
    std::thread([&] {
      status = sum(data, comm);
      pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
    }).join();
    EXPECT_EQ(status, SENNIT_SUCCESS);
    EXPECT_EQ(data[0], 2);
  });
}

}  // namespace
}  // namespace sennit::test
