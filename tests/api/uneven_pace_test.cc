// Ranks that run far ahead of, or behind, the others.
#include <thread>

#include "support/ints.h"
#include "support/launch.h"

namespace sennit::test {
namespace {

TEST(UnevenPace, ARootThatRunsAheadOverwritesNothingThatASlowRankHasYetToRead) {
  run_ranks(4, [](Rank& rank) {
    const Comm comm = rank.join(config_with("auto", "staged"));
    for (const size_t count : {2, 500, 3'000, 16'384, 40'000}) {
      for (int call = 0; call < 80; ++call) {
        const bool lags = call % 40 == 0 && rank.index == 1 + call / 40;
        if (lags) std::this_thread::sleep_for(std::chrono::milliseconds(20));
        Ints data = ints(count, rank.index == 0 ? call : -1);
        ASSERT_OK(sennit_broadcast(data.data(), data.data(), count, SENNIT_INT32, 0, comm, SENNIT_BLOCKING));
        ASSERT_TRUE(all_are(data, call)) << count << " elements, call " << call;
      }
    }
  });
}

}  // namespace
}  // namespace sennit::test
