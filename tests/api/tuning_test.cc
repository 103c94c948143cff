// Tuning tables, as a program meets them.
#include <gmock/gmock.h>
#include <unistd.h>

#include "base/text.h"
#include "runtime/tuning/table.h"
#include "support/checked_call.h"
#include "support/ints.h"
#include "support/launch.h"
#include "support/process.h"
#include "topology/detect/detect.h"

namespace sennit::test {
namespace {

// A table that this process's next communicators load.
class TableInUse {
 public:
  explicit TableInUse(const std::string& text) {
    EXPECT_EQ(write(file_.descriptor(), text.data(), text.size()), static_cast<ssize_t>(text.size()));
    setenv("SENNIT_TUNING_FILE", fmt::format("/proc/self/fd/{}", file_.descriptor()).c_str(), 1);
  }
  ~TableInUse() { unsetenv("SENNIT_TUNING_FILE"); }

 private:
  ScratchFile file_;
};

tuning::Table table_for_this_machine(int ranks, Algorithm all_reduce) {
  tuning::Table table{tuning::System::of(topo::this_machine()), {}};
  table.section(tuning::Memory::kHost, ranks).rows = {{sennit::Collective::kAllReduce, 0, 40, {all_reduce}}};
  return table;
}

std::string algorithm_for_ints(size_t count, const Comm& comm) {
  Ints data = ints(count, 1);
  EXPECT_OK(sum(data, comm));
  EXPECT_TRUE(all_are(data, comm.size()));
  return comm.info().algorithm;
}

TEST(Tuning, ARowDecidesItsSizesForItsNumberOfRanks) {
  run_processes(3, [](Rank& rank) {
    tuning::Table table = table_for_this_machine(3, Algorithm::kRing);
    table.section(tuning::Memory::kHost, 2) = table_for_this_machine(2, Algorithm::kTree).sections[0].tuning;
    const TableInUse in_use(text_of(table) + std::string(rank.index, '\n'));
    const Comm comm = rank.join();
    EXPECT_EQ(algorithm_for_ints(10, comm), "ring");
    EXPECT_STREQ(comm.info().protocol, "staged");
    EXPECT_EQ(algorithm_for_ints(11, comm), "one_shot");
    EXPECT_EQ(algorithm_for_ints(10, rank.join(config_with("two_shot"))), "two_shot");
    Comm child;
    ASSERT_OK(sennit_comm_split(comm, rank.index == 0 ? SENNIT_NO_COLOR : 0, 0, child.out(), nullptr));
    EXPECT_TRUE(rank.index == 0 || algorithm_for_ints(10, child) == "tree");
  });
}

TEST(Tuning, NarrowFloatsFollowARingRowOnlyIfTheyMayRoundAtEachHop) {
  run_processes(3, [](Rank& rank) {
    const TableInUse in_use(text_of(table_for_this_machine(3, Algorithm::kRing)));
    for (const auto& [round_once, algorithm] : {std::pair("1", "one_shot"), std::pair("0", "ring")}) {
      setenv("SENNIT_ROUND_ONCE", round_once, 1);
      const Comm comm = rank.join();
      uint16_t value = 0x3c00;  // 1
      ASSERT_OK(sennit_all_reduce(&value, &value, 1, SENNIT_FLOAT16, SENNIT_SUM, comm, SENNIT_BLOCKING));
      EXPECT_EQ(value, 0x4200);  // 3
      EXPECT_STREQ(comm.info().algorithm, algorithm);
    }
  });
}

TEST(Tuning, ReproducibleModeOverrulesARowAndSaysThatItOverrulesASetting) {
  run_processes(3, [](Rank& rank) {
    const TableInUse in_use(text_of(table_for_this_machine(3, Algorithm::kRing)));
    setenv("SENNIT_REPRODUCIBLE", "1", 1);
    setenv("SENNIT_ROUND_ONCE", "0", 1);
    for (const std::string forced : {"auto", "ring"}) {
      const std::string log = capture_log([&] { rank.join(config_with(forced.c_str())); });
      const Comm comm = rank.join(config_with(forced.c_str()));
      EXPECT_EQ(mentions(log, "SENNIT_ALGORITHM=ring cannot keep the order"), forced == "ring" && rank.index == 0)
          << log;
      EXPECT_EQ(algorithm_for_ints(1, comm), "ring");
      for (const sennit_datatype type : {SENNIT_FLOAT32, SENNIT_FLOAT16}) {
        float zero = 0;
        ASSERT_OK(sennit_all_reduce(&zero, &zero, 1, type, SENNIT_SUM, comm, SENNIT_BLOCKING));
        EXPECT_STREQ(comm.info().algorithm, "one_shot");
      }
    }
  });
}

// The rows change over often, so calls in a row take different protocols and chunks over the same links.
TEST(Tuning, AnyValidTableGivesRightResults) {
  run_processes(5, [](Rank& rank) {
    Random random(7);
    const auto device = make_device();
    tuning::Table table = table_for_this_machine(rank.size, Algorithm::kRing);
    std::vector<Tuning::Row>& rows = table.sections[0].tuning.rows = {};
    for (int index = 0; index <= static_cast<int>(sennit::Collective::kBarrier); ++index) {
      const auto collective = static_cast<sennit::Collective>(index);
      for (uint64_t from = 0; from < 1 << 16; from = rows.back().to_bytes + 1) {
        const uint32_t chunks[] = {0, 128, 1152, 8192, 1 << 30};
        Choice choice{static_cast<Algorithm>(random.index(kAlgorithmCount)), static_cast<Protocol>(random.index(3)),
                      random.pick(chunks)};
        if (!implements(choice.algorithm, collective)) choice.algorithm = Algorithm::kOneShot;
        rows.push_back({collective, from, from + from / 4 + 8, choice});
      }
    }
    const TableInUse in_use(text_of(table));
    Endpoint endpoint(rank.join(), *device);
    for (int call = 0; call < 150; ++call) {
      const size_t bytes = 1 + random.index(8 << random.index(12));
      ASSERT_TRUE(runs_correctly(random_call(random, random.pick(kCollectives), bytes, rank.size), endpoint));
    }
  });
}

TEST(Tuning, ATableForAnotherSystemIsIgnoredByAllWithOneWarning) {
  run_processes(3, [](Rank& rank) {
    tuning::Table table = table_for_this_machine(3, Algorithm::kRing);
    const std::string here = describe(table.system.cpus);
    table.system.cpus = {"Other CPU", 96, 4};
    const TableInUse in_use(text_of(table));
    const std::string log = capture_log([&] { EXPECT_EQ(algorithm_for_ints(1, rank.join()), "one_shot"); });
    for (const std::string& words : {std::string("96 x Other CPU in 4 NUMA nodes"), here, std::string("sennit tune")}) {
      EXPECT_EQ(mentions(log, words), rank.index == 0) << log;
    }
    EXPECT_EQ(capture_log([&] { rank.join(); }), "");
  });
}

TEST(Tuning, OtherGpusVoidOnlyTheCudaSections) {
  run_processes(2, [](Rank& rank) {
    tuning::Table table = table_for_this_machine(2, Algorithm::kRing);
    table.system.gpus.devices = {{"Other GPU"}};
    table.section(tuning::Memory::kCuda, 2);
    const TableInUse in_use(text_of(table));
    const std::string log = capture_log([&] { EXPECT_EQ(algorithm_for_ints(1, rank.join()), "ring"); });
    EXPECT_EQ(mentions(log, "its CUDA sections") && mentions(log, "1 x Other GPU"), rank.index == 0) << log;
  });
}

TEST(Tuning, RanksWithDifferentMissingOrDamagedTablesAllFailAndCanTryAgain) {
  run_processes(4, [](Rank& rank) {
    const auto init_with = [&](const std::optional<std::string>& text) {
      std::optional<TableInUse> in_use;
      if (text) in_use.emplace(*text);
      Comm comm;
      return sennit_comm_init_rank(comm.out(), rank.size, rank.new_id(), rank.index, nullptr);
    };
    const std::string ring = text_of(table_for_this_machine(4, Algorithm::kRing));
    const std::string tree = text_of(table_for_this_machine(4, Algorithm::kTree));
    EXPECT_ERROR(init_with(rank.index == 2 ? tree : ring), MISMATCH, "on rank 2 differs", "ranks 0-1, 3", "same table");
    EXPECT_ERROR(init_with(rank.index % 2 == 1 ? std::optional(ring) : std::nullopt), MISMATCH, "table on ranks 1, 3",
                 "not set on ranks 0, 2");
    EXPECT_ERROR(init_with(rank.index == 1 ? ring.substr(0, 50) : ring), INVALID_ARGUMENT, "SENNIT_TUNING_FILE",
                 "cut short");
    for (const auto& [path, words] : {std::pair("/no/such.json", "No such file"), std::pair("/", "regular file")}) {
      setenv("SENNIT_TUNING_FILE", path, 1);
      EXPECT_ERROR(sennit_comm_init_all(Comm().out(), 1, nullptr), INVALID_ARGUMENT, path, words);
    }
    EXPECT_OK(init_with(ring));
  });
}

}  // namespace
}  // namespace sennit::test
