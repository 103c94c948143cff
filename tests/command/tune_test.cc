// `sennit tune`. Which candidate wins a close race is left to chance.
#include <gmock/gmock.h>

#include "base/text.h"
#include "command/command.h"
#include "runtime/tuning/table.h"
#include "tune/verdicts.h"

namespace sennit::test::tune_tests {

using testing::AllOf;
using testing::HasSubstr;
using tuning::Memory;

constexpr const char* kQuickTune = "sennit tune gather --ranks 2 -e 8";

// Leaves in t.json a table for this system, whose one section, of 2 ranks, has these rows.
std::string with_rows(const std::string& rows, const std::string& memory = "host") {
  return fmt::format(R"({0} --device {1} -o t.json >/dev/null && sed -i '/"sections"/,$d' t.json &&
      echo '"sections": [{{"memory": "{1}", "ranks": 2, "rows": [{2}]}}]}}' >>t.json && )",
                     kQuickTune, memory, rows);
}

TEST(Tune, RowsReplaceOnlyTheMeasuredSizesAndOnlyClearWinsGetOne) {
  const Choice old{Algorithm::kTree}, ring{Algorithm::kRing};
  const auto verdict = [&](size_t bytes, double ratio, double share_lost) {
    return command::Verdict{{bytes, bytes / 4, {}, {}, {}}, {}, 1, ring, ratio, share_lost};
  };
  Tuning tuning{{{Collective::kReduce, 0, UINT64_MAX, old}, {Collective::kBroadcast, 0, 5000, old}}};
  const command::Verdict verdicts[] = {verdict(1000, 1.5, 1), verdict(4000, 1.2, 0.9), verdict(16000, 1.02, 1),
                                       verdict(64000, 1.3, 0.6), verdict(256000, 2, 1)};
  command::record_verdicts(Collective::kReduce, verdicts, false, tuning);
  const std::pair<uint64_t, const Choice*> expected[] = {{0, &old},       {707, &old},     {708, &ring},
                                                         {8000, &ring},   {8001, nullptr}, {128000, nullptr},
                                                         {128001, &ring}, {362038, &ring}, {362039, &old}};
  for (const auto& [bytes, choice] : expected) {
    const Choice* found = tuning.find({.collective = Collective::kReduce, .bytes = bytes});
    EXPECT_TRUE(choice == nullptr ? found == nullptr : found != nullptr && *found == *choice) << bytes;
  }
  EXPECT_EQ(tuning.rows.size(), 5U);
  command::record_verdicts(Collective::kReduce, verdicts, true, tuning);
  EXPECT_EQ(tuning.rows.back().to_bytes, UINT64_MAX);
  EXPECT_EQ(tuning.rows.back().choice, ring);
}

TEST(Tune, AddsToATableThatTheLibraryThenUses) {
  const Outcome outcome =
      run(with_rows(R"({"collective": "reduce", "from_bytes": 0, "algorithm": "tree", "protocol": "staged"})") +
          "chmod 640 t.json && ln -s t.json link && export SENNIT_TUNING_FILE=link && "
          "sennit tune all_reduce,barrier --ranks 2 -b 64 -e 128 -o link >&2 && "
          "sennit run -n 3 -- sennit tune gather -e 16 -o link >/dev/null && "
          "sennit bench reduce --ranks 2 -e 8 -n 1 >&2 && stat -c '%n %a' * >&2 && cat t.json");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.err,
              AllOf(testing::ContainsRegex("all_reduce +128  one_shot"), HasSubstr("of 3 sizes"),
                    testing::ContainsRegex("tree  +staged"), testing::EndsWith("\nlink 777\nt.json 640\n")));
  const tuning::Table table = tuning::parse_table(outcome.out, "the table");
  EXPECT_NE(table.find(Memory::kHost, 3), nullptr);
  EXPECT_FALSE(table.has(Memory::kCuda));
}

// Chunks of 128 bytes are tens of times slower than any candidate.
TEST(Tune, CheckFailsForAPickThatIsFarFromTheBest) {
  const Outcome outcome =
      run(with_rows(R"({"collective": "all_gather", "from_bytes": 0, "algorithm": "ring", "protocol": "staged",
                    "chunk_bytes": 128})") +
          "SENNIT_TUNING_FILE=t.json sennit tune all_gather --check --ranks 2 -b 256K -e 256K; echo status $? $(ls)");
  EXPECT_THAT(outcome.out, AllOf(testing::ContainsRegex("262144  ring staged .* \\*\n"), HasSubstr("at 0 of 1 size."),
                                 testing::EndsWith("status 1 t.json\n")));
}

TEST(Tune, LeavesOtherFilesAsTheyAre) {
  const std::pair<std::string, const char*> cases[] = {
      {"echo notes >t.json", "is not JSON"},
      {R"(echo '{"format": "sennit-tuning", "version": 2}' >t.json)", "version 2"},
      {with_rows("") + R"(sed -i 's/"cpus": [0-9]*/"cpus": 999/' t.json)", "another system: it was measured on 999 x"}};
  for (const auto& [prepare, words] : cases) {
    expect_one_error(
        fmt::format("{} && cp t.json old; {} -o t.json; s=$?; cmp t.json old && exit $s", prepare, kQuickTune), 2,
        words);
  }
}

TEST(Tune, ExplainsMisuseAndWrongResults) {
  const std::pair<const char*, const char*> cases[] = {
      {"sennit tune spiral", "the collective cannot be 'spiral'"},
      {"sennit tune send_recv", "send_recv is not tuned"},
      {"sennit tune --check -o t.json", "--check writes nothing"},
      {"sennit tune --ranks 1", "one rank has nothing to tune"},
      {"sennit tune --ranks 2 -b 1M -e 1K", "is above --maxbytes"},
      {"sennit tune --ranks 2 -o no/such.json", "cannot write 'no/such.json'"},
      {"sennit tune --ranks 2 -o /dev/null", "not a regular file"},
      {"SENNIT_ALGORITHM=ring sennit tune", "SENNIT_ALGORITHM would override"},
      {"SENNIT_TUNING_FILE=gone.json sennit tune --check --ranks 2", "gone.json"}};
  for (const auto& [script, words] : cases) expect_one_error(script, 2, words);

  const Outcome spoilt =
      run(fmt::format("SABOTAGE=flip_bit LD_PRELOAD='{}' ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 "
                      "sennit tune all_reduce --ranks 2 -e 8; echo status $? $(ls)",
                      SENNIT_SABOTEUR));
  EXPECT_THAT(spoilt.out, testing::EndsWith("status 1\n"));
  EXPECT_THAT(spoilt.err, HasSubstr("all_reduce of 8 B gave 1 wrong elements as one_shot packet"));
}

#ifdef SENNIT_SIMULATOR
TEST(TuneCuda, RacesOnTheSimulatorAndMarksItsTable) {
  const Outcome outcome =
      run("unset CUDA_VISIBLE_DEVICES; export LD_LIBRARY_PATH='" SENNIT_SIMULATOR "' SENNIT_CUDA_MEMORY=2; " +
          with_rows(R"({"collective": "reduce", "from_bytes": 0, "algorithm": "tree", "protocol": "staged"})", "cuda") +
          "sennit tune all_gather -g 2 -b 64 -e 64 -o t.json >&2 && "
          "SENNIT_TUNING_FILE=t.json sennit bench reduce --ranks 2 -e 8 >&2 && cat t.json");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("2 ranks on the GPU simulator"), testing::ContainsRegex("all_gather +64 "),
                                 testing::ContainsRegex("tree  +staged")));
  EXPECT_TRUE(tuning::parse_table(outcome.out, "the table").system.gpus.simulated);
}
#endif

}  // namespace sennit::test::tune_tests
