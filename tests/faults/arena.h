// Where the ranks of a test about faults run, and how it looks at who is blamed.
#pragma once

#include <unistd.h>

#include <optional>

#include "network/cluster.h"
#include "support/process.h"

namespace sennit::test {

using Ranks = std::vector<int>;

inline Ranks culprits_of(sennit_comm comm) {
  Ranks ranks(Board::kMostRanks);
  int count = 0;
  EXPECT_OK(sennit_comm_get_culprits(comm, ranks.data(), Board::kMostRanks, &count));
  ranks.resize(count);
  return ranks;
}

inline Ranks parent_ranks(const Comm& comm) {
  Ranks ranks(comm.size());
  for (int rank = 0; rank < comm.size(); ++rank) EXPECT_OK(sennit_comm_parent_rank(comm, rank, &ranks[rank]));
  return ranks;
}

// Takes the standard error stream while it lives, and can be read meanwhile.
class LiveLog : public ScratchFile {
 public:
  LiveLog() { dup2(descriptor(), STDERR_FILENO); }
  ~LiveLog() {
    dup2(original_, STDERR_FILENO);
    close(original_);
  }

  void await(std::string_view words) const {
    while (!mentions(text(), words)) usleep(5'000);
  }

 private:
  const int original_ = dup(STDERR_FILENO);
};

// The parameter names a transport. Except under "shm", each rank has a machine of its own.
class OnEachTransport : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() != "shm") {
      REQUIRE_NAMESPACES();
    }
  }

  void run_job(int ranks, const RankBody& body) {
    if (GetParam() != "shm" && !cluster) cluster.emplace(ranks);
    run_ranks(ranks, RanksAs::kProcesses, [&](Rank& rank) {
      if (cluster) {
        // The stand-in for verbs works within one namespace.
        cluster->enter(GetParam() == "hostile" ? 0 : rank.index);
        set_variables({{"SENNIT_HOST_ID", "host" + std::to_string(rank.index)},
                       {"UCX_TLS", "tcp"},
                       {"SENNIT_TRANSPORTS",
                        GetParam() == "hostile" ? STAND_INS "/libsennit_transport_hostile.so" : GetParam()}});
      }
      body(rank);
    });
  }

  std::optional<Cluster> cluster;
};

inline std::string transport_name(const testing::TestParamInfo<std::string>& info) { return info.param; }

}  // namespace sennit::test
