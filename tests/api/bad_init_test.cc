// Inits that must fail: each says why, stores NULL, and leaves the process able to try again.
#include <cmath>
#include <cstdlib>
#include <cstring>

#include "support/launch.h"
#include "support/process.h"

namespace sennit::test {
namespace {

sennit_status init_fails(int size, const sennit_unique_id& id, int rank, const sennit_config& config) {
  auto* comm = reinterpret_cast<sennit_comm>(1);
  const sennit_status status = sennit_comm_init_rank(&comm, size, id, rank, &config);
  EXPECT_EQ(comm, nullptr);
  return status;
}

const sennit_config kBrief = config_with_timeout(5);  // a wrong success or hang then shows soon

TEST(BadInit, ABadSizeRankOrPointerIsRefused) {
  run_ranks(1, [](Rank& rank) {
    const sennit_unique_id id = rank.new_id();
    sennit_comm comm = nullptr;
    EXPECT_ERROR(init_fails(0, id, 0, kBrief), INVALID_ARGUMENT, "size");
    EXPECT_ERROR(init_fails(-1, id, 0, kBrief), INVALID_ARGUMENT, "size");
    EXPECT_ERROR(init_fails(2, id, 2, kBrief), INVALID_ARGUMENT, "rank", "2");
    EXPECT_ERROR(init_fails(2, id, -1, kBrief), INVALID_ARGUMENT, "rank", "-1");
    EXPECT_ERROR(sennit_comm_init_rank(nullptr, 1, id, 0, nullptr), INVALID_ARGUMENT, "NULL");
    EXPECT_ERROR(sennit_comm_init_env(nullptr, nullptr), INVALID_ARGUMENT, "NULL");
    EXPECT_ERROR(sennit_comm_init_all(nullptr, 1, nullptr), INVALID_ARGUMENT, "NULL");
    EXPECT_ERROR(sennit_comm_init_all(&comm, 0, nullptr), INVALID_ARGUMENT, "size");
    EXPECT_ERROR(sennit_comm_init_all_gather(&comm, 2, 0, nullptr, nullptr, nullptr), INVALID_ARGUMENT, "NULL");
    ASSERT_OK(sennit_comm_init_rank(&comm, 1, id, 0, nullptr));
    EXPECT_TRUE(works(Comm(comm)));
  });
}

TEST(BadInit, BytesThatAreNoUniqueIdAreRefused) {
  run_alone([] {
    for (const int filler : {0, 0x5a, 0xff}) {
      sennit_unique_id garbage;
      std::memset(&garbage, filler, sizeof garbage);
      EXPECT_ERROR(init_fails(2, garbage, 1, kBrief), INVALID_ARGUMENT, "sennit_get_unique_id");
    }
  });
}

TEST(BadInit, ABadConfigIsRefused) {
  run_ranks(1, [](Rank& rank) {
    const sennit_unique_id id = rank.new_id();
    EXPECT_ERROR(init_fails(1, id, 0, config_with("spiral")), INVALID_ARGUMENT, "algorithm", "spiral", "ring");
    EXPECT_ERROR(init_fails(1, id, 0, config_with("auto", "pigeon")), INVALID_ARGUMENT, "protocol", "pigeon", "staged");
    EXPECT_ERROR(init_fails(1, id, 0, config_with_timeout(NAN)), INVALID_ARGUMENT, "timeout");
    for (const size_t struct_size : {0, 4}) {
      sennit_config config = sennit_default_config();
      config.struct_size = struct_size;
      EXPECT_ERROR(init_fails(1, id, 0, config), INVALID_ARGUMENT, "struct_size");
    }
  });
}

TEST(BadInit, ABadSettingIsRefusedByName) {
  const std::pair<const char*, const char*> settings[] = {
      {"SENNIT_ALGORITHM", "spiral"}, {"SENNIT_PROTOCOL", "pigeon"}, {"SENNIT_TIMEOUT", "soon"},
      {"SENNIT_TIMEOUT", "5s"},       {"SENNIT_TIMEOUT", "-3"},      {"SENNIT_TIMEOUT", "nan"},
      {"SENNIT_LOG", "loud"},         {"SENNIT_PROCESS_VM", "2"},    {"SENNIT_SIMD", "mmx"}};
  for (const auto& setting : settings) {
    run_alone([&] {
      setenv(setting.first, setting.second, 1);
      sennit_comm comm = nullptr;
      EXPECT_ERROR(sennit_comm_init_all(&comm, 1, nullptr), INVALID_ARGUMENT, setting.first, setting.second);
      unsetenv(setting.first);
      ASSERT_OK(sennit_comm_init_all(&comm, 1, nullptr));
      EXPECT_TRUE(works(Comm(comm)));
    });
  }
}

// Two jobs of three processes: one has two ranks 0, the other two ranks 1, and neither a rank 2.
TEST(BadInit, TwoProcessesThatClaimOneRankAreToldAndSoAreTheOthers) {
  run_processes(6, [](Rank& rank) {
    const sennit_unique_id ids[] = {rank.new_id(), rank.new_id()};
    const int job = rank.index / 3;
    const int claim = rank.index % 3 == 2 ? job : rank.index % 3;
    EXPECT_ERROR(init_fails(3, ids[job], claim, kBrief), INVALID_USAGE, rank_name(job), "twice");
    EXPECT_TRUE(works(rank.join()));
  });
}

TEST(BadInit, ClaimingARankOfAFormedCommunicatorFailsAndLeavesItUsable) {
  for (const int claimed : {0, 1}) {
    run_processes(3, [&](Rank& rank) {
      const sennit_unique_id id = rank.new_id();
      Comm comm;
      if (rank.index < 2) {
        ASSERT_OK(sennit_comm_init_rank(comm.out(), 2, id, rank.index, nullptr));
      }
      rank.barrier();
      if (rank.index == 2) {
        EXPECT_ERROR(init_fails(2, id, claimed, kBrief), INVALID_USAGE, rank_name(claimed));
      }
      rank.barrier();
      EXPECT_TRUE(rank.index == 2 || works(comm));
    });
  }
}

// Two jobs of two processes: in one rank 0 gives the larger size, in the other rank 1.
TEST(BadInit, RanksThatDisagreeOnTheSizeAreTold) {
  run_processes(4, [](Rank& rank) {
    const sennit_unique_id ids[] = {rank.new_id(), rank.new_id()};
    const int job = rank.index / 2, claim = rank.index % 2;
    EXPECT_ERROR(init_fails(claim == job ? 3 : 2, ids[job], claim, kBrief), MISMATCH, "size", "2", "3");
  });
}

TEST(BadInit, RanksThatDisagreeOnASettingAreAllTold) {
  for (const auto& setting : {std::pair("SENNIT_ALGORITHM", "ring"), std::pair("SENNIT_PROTOCOL", "staged"),
                              std::pair("SENNIT_ROUND_ONCE", "0"), std::pair("SENNIT_REPRODUCIBLE", "1")}) {
    run_processes(3, [&](Rank& rank) {
      if (rank.index == 1) setenv(setting.first, setting.second, 1);
      const sennit_unique_id id = rank.new_id();
      if (rank.index == 2) linger();
      EXPECT_ERROR(init_fails(3, id, rank.index, kBrief), MISMATCH, setting.first, "rank 1");
    });
  }
}

}  // namespace
}  // namespace sennit::test
