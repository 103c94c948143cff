#include "runtime/tuning/table.h"

#include <gmock/gmock.h>

#include <fstream>
#include <random>

#include "base/error.h"
#include "collectives/selection.h"

namespace sennit::tuning::table_tests {

using testing::HasSubstr;

std::string sample() {
  std::string text;
  std::getline(std::ifstream(SENNIT_TUNING_SAMPLE), text, '\0');
  return text;
}

std::string sample_with(const std::string& old_text, const std::string& new_text) {
  std::string text = sample();
  return text.replace(text.find(old_text), old_text.size(), new_text);
}

// Empty if it is accepted.
std::string refusal_of(const std::string& text) {
  try {
    parse_table(text, "FILE");
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

// The sample is a released format: it must never be edited, and must always open.
TEST(TuningTable, VersionOneOpens) {
  const Table table = read_table(SENNIT_TUNING_SAMPLE, "FILE");
  EXPECT_EQ(describe(table.system.cpus), "224 x Example CPU, family 6, model 143 in 2 NUMA nodes");
  EXPECT_EQ(describe(table.system.gpus), "2 x Example GPU with 18 lanes to switches");
  const auto choice = [&](Memory memory, uint32_t ranks, Collective collective, uint64_t bytes) {
    const Tuning* tuning = table.find(memory, ranks);
    const Choice* found = tuning ? tuning->find({.collective = collective, .bytes = bytes}) : nullptr;
    return found ? std::optional(*found) : std::nullopt;
  };
  using enum Collective;
  EXPECT_EQ(choice(Memory::kHost, 4, kAllReduce, 362), (Choice{Algorithm::kOneShot, Protocol::kPacket}));
  EXPECT_EQ(choice(Memory::kHost, 4, kAllReduce, 363), std::nullopt);
  EXPECT_EQ(choice(Memory::kHost, 4, kAllReduce, UINT64_MAX), (Choice{Algorithm::kRing, Protocol::kStaged, 16384}));
  EXPECT_EQ(choice(Memory::kHost, 4, kBroadcast, 1025), (Choice{Algorithm::kTree, Protocol::kDirect}));
  EXPECT_EQ(choice(Memory::kCuda, 2, kAllGather, 5'000'000'000), (Choice{Algorithm::kRing, Protocol::kStaged, 0, 16}));
  EXPECT_EQ(choice(Memory::kCuda, 4, kAllReduce, 8), std::nullopt);
  EXPECT_EQ(text_of(table), sample());
}

TEST(TuningTable, LayoutAndOrderDoNotChangeItsContent) {
  std::string windows = "\xef\xbb\xbf";
  for (const char letter : sample()) windows += letter == '\n' ? "\r\n\t" : std::string(1, letter);
  Table table = parse_table(windows, "FILE");
  std::reverse(table.sections[0].tuning.rows.begin(), table.sections[0].tuning.rows.end());
  std::swap(table.sections[0], table.sections[2]);
  EXPECT_EQ(text_of(table), sample());
}

TEST(TuningTable, DamageIsRefusedWithItsPlace) {
  const std::pair<std::string, const char*> cases[] = {
      {"", "it is empty"},
      {"ranks,4\n", "line 1 is not JSON"},
      {"[1, 2]", "is not a tuning table"},
      {"\xff\xfe{", "UTF-16"},
      {sample().substr(0, 300), "cut short"},
      {sample() + '\0' + "more", "not text"},
      {sample() + std::string(1 << 20, ' '), "over 1 MiB"},
      {std::string(100'000, '['), "nests deeper"},
      {sample_with("224,", "224"), "line 7 is not JSON"},
      {sample_with("224", "1e999"), "too large"},
      {sample_with("sennit-tuning", "sennit-topology"), "is not a tuning table"},
      {sample_with(R"("version": 1)", R"("version": 2, "new": 1)"), "version 2, and this Sennit reads up to 1"},
      {sample_with(R"("version": 1)", R"("version": "1")"), "version must be a whole number"},
      {sample_with("Example CPU", R"(\u001b[2J)"), "system.cpu_model must be one line"},
      {sample_with(R"("ranks": 4)", R"("ranks": 0)"), "sections[0].ranks must be a whole number from 1"},
      {sample_with(R"("ranks": 8)", R"("ranks": 4)"), "sections[1] must not repeat"},
      {sample_with(R"("cuda")", R"("host")"), "sections[2].rows[0].channels must be 0"},
      {sample_with("to_bytes", "to_byte"), R"(sections[0].rows[0] must not have "to_byte")"},
      {sample_with(R"(, "protocol": "packet")", ""), R"(rows[0] must have "protocol")"},
      {sample_with("92682", "362"), "rows[1] must not share sizes with rows[0]"},
      {sample_with("92682", "-1"), "rows[1].from_bytes must be a whole number"},
      {sample_with("4096", "1024"), "rows[2].to_bytes must be a whole number from 1025"},
      {sample_with("16384", "100"), "chunk_bytes must be a multiple of 128"},
      {sample_with("16384", "4294967296"), "chunk_bytes must be a whole number from 0 to"},
      {sample_with("tree", "two_shot"), "algorithm must be one that broadcast has"},
      {sample_with("tree", "spiral"), "algorithm must be one_shot|two_shot|ring"},
      {sample_with("all_reduce", "send"), "collective must be all_reduce|"},
  };
  for (const auto& [text, words] : cases) EXPECT_THAT(refusal_of(text), AllOf(HasSubstr("FILE "), HasSubstr(words)));
}

void expect_runnable(const Tuning& tuning) {
  const Selection selection({.ranks = 4, .slot_bytes = 1 << 16, .cache_bytes = 1 << 20, .tuning = tuning});
  for (const Tuning::Row& row : tuning.rows) {
    for (const uint64_t bytes : {row.from_bytes, row.to_bytes}) {
      const Selection::Method& method = selection.method({.collective = row.collective, .bytes = bytes});
      EXPECT_EQ(method.algorithm, row.choice.algorithm);
      EXPECT_TRUE(implements(method.algorithm, row.collective));
      EXPECT_TRUE(method.longest_message > 0 && method.longest_message <= 1 << 16 && method.longest_message % 8 == 0);
    }
  }
}

TEST(TuningTable, AMutatedTableIsRefusedOrRunnable) {
  const std::string original = sample();
  const char* pieces[] = {"", "0", "7", "-", ".5", "e9", "99999999999999999999", "null", "[]", "{", "\"", ",", "\xff"};
  std::mt19937 random(4);
  int accepted = 0;
  for (int round = 0; round < 1500; ++round) {
    std::string text = original;
    for (auto edits = 1 + random() % 2; edits > 0; --edits) {
      const size_t anywhere = random() % text.size(), digit = text.find_first_of("0123456789", anywhere);
      const size_t at = random() % 2 == 0 && digit != std::string::npos ? digit : anywhere, length = random() % 3;
      const std::string copied = original.substr(random() % original.size(), 12);
      text.replace(at, length, random() % 8 == 0 ? copied : pieces[random() % std::size(pieces)]);
    }
    if (!refusal_of(text).empty()) continue;
    SCOPED_TRACE(text);
    ++accepted;
    const Table table = parse_table(text, "FILE");
    EXPECT_EQ(text_of(parse_table(text_of(table), "FILE")), text_of(table));
    for (const Section& section : table.sections) expect_runnable(section.tuning);
  }
  EXPECT_GT(accepted, 50);
}

TEST(TuningSystem, TellsMachinesApartByTheirLinksAndTheSimulatorFromAny) {
  topo::Machine machine;
  topo::Node cpu, gpu;
  cpu.kind = topo::NodeKind::kCpu;
  cpu.model = "C";
  for (const char* cpus : {"0-3,8-11", "4-7,12-15", ""}) {
    cpu.cpu.cpus = cpus;
    machine.add(cpu);
  }
  const System bare = System::of(machine);
  EXPECT_EQ(describe(bare.cpus), "16 x C in 2 NUMA nodes");
  gpu.kind = topo::NodeKind::kGpu;
  gpu.model = "G";
  for (gpu.gpu.index = 0; gpu.gpu.index < 3; ++gpu.gpu.index) machine.add(gpu);
  const Gpus unlinked = System::of(machine).gpus, simulator{{}, true};
  machine.links = {{topo::LinkKind::kNvlink, 3, 5, 4}};
  const Gpus linked = System::of(machine).gpus;
  EXPECT_EQ(describe(linked), "1 x G and 2 x G with 4 lanes to GPUs");
  EXPECT_TRUE(linked.stand_for(linked));
  EXPECT_FALSE(linked.stand_for(unlinked));
  EXPECT_FALSE(simulator.stand_for(unlinked));
  EXPECT_TRUE(simulator.stand_for(bare.gpus));
}

}  // namespace sennit::tuning::table_tests
