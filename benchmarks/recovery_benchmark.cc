// How long it takes to hear of a fault, to abort and to shrink: from the fault, or the call, until the last rank is
// done. As root it also spreads the ranks over four network namespaces.
#include <algorithm>
#include <optional>
#include <sstream>

#include "base/wait.h"
#include "network/cluster.h"
#include "support/ints.h"
#include "support/process.h"

namespace sennit::test {
namespace {

constexpr int kRanks = 8, kHosts = 4, kRuns = 16;

// Each rank gives when it thinks the clock starts, or 0, and when it was done, or 0.
using Interval = std::pair<double, double>;
using Scene = std::function<Interval(Rank&, Comm&, int culprit)>;

void time_scene(const char* name, const Scene& scene) {
  std::optional<Cluster> cluster;
  for (const bool is_spread : {false, true}) {
    if (is_spread && !Cluster::is_possible()) return;
    if (is_spread) cluster.emplace(kHosts);
    std::vector<double> milliseconds;
    for (int run = 0; run < kRuns; ++run) {
      const ScratchFile results;
      run_processes(kRanks, [&](Rank& rank) {
        if (cluster) cluster->enter(rank.index * kHosts / kRanks);
        Comm comm = rank.join();
        EXPECT_TRUE(works(comm));
        rank.barrier();
        if (rank.index == run % kRanks) dprintf(results.descriptor(), "%.6f 0\n", (linger(), now_seconds()));
        const auto [start, end] = scene(rank, comm, run % kRanks);
        dprintf(results.descriptor(), "%.6f %.6f\n", start, end);
      });
      double start = 0, end = 0;
      std::istringstream lines(results.text());
      for (Interval one; lines >> one.first >> one.second;) {
        start = std::max(start, one.first);
        end = std::max(end, one.second);
      }
      milliseconds.push_back((end - start) * 1e3);
    }
    std::ranges::sort(milliseconds);
    std::printf("%-34s %-12s median %7.1f ms, slowest %7.1f ms\n", name, is_spread ? "4 namespaces" : "1 machine",
                milliseconds[kRuns / 2], milliseconds.back());
  }
}

TEST(Recovery, Times) {
  time_scene("a kill is named", [](Rank& rank, Comm& comm, int culprit) {
    if (rank.index == culprit) rank.die();
    EXPECT_ERROR(sennit_barrier(comm, SENNIT_BLOCKING), REMOTE, rank_name(culprit));
    return Interval{0, now_seconds()};
  });
  time_scene("another count is named", [](Rank& rank, Comm& comm, int culprit) {
    Ints data = ints(rank.index == culprit ? kManyInts : 1, 0);
    EXPECT_ERROR(sum(data, comm), MISMATCH, "minority: " + rank_name(culprit));
    const Interval interval{0, now_seconds()};
    rank.barrier();
    return interval;
  });
  time_scene("an abort ends all calls and frees", [](Rank& rank, Comm& comm, int culprit) {
    if (rank.index != culprit) {
      EXPECT_ERROR(sennit_barrier(comm, SENNIT_BLOCKING), ABORTED);
    }
    EXPECT_OK(sennit_comm_abort(comm.release()));
    return Interval{0, now_seconds()};
  });
  time_scene("the survivors of a kill shrink", [](Rank& rank, Comm& comm, int culprit) {
    if (rank.index == culprit) rank.die();
    EXPECT_ERROR(sennit_barrier(comm, SENNIT_BLOCKING), REMOTE);
    const double start = now_seconds();
    Comm smaller;
    EXPECT_OK(sennit_comm_shrink(comm, nullptr, 0, smaller.out(), nullptr));
    const Interval interval{start, now_seconds()};
    EXPECT_TRUE(works(smaller));
    return interval;
  });
}

}  // namespace
}  // namespace sennit::test
