// `sennit settings`, and the command as a whole.
#include <gmock/gmock.h>

#include "base/text.h"
#include "command/command.h"
#include "sennit/sennit.h"

namespace sennit::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::IsSupersetOf;

TEST(SettingsCommand, ShowsCurrentValuesAndDefaults) {
  const Outcome outcome = run("SENNIT_ALGORITHM=ring sennit settings");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(lines_of(outcome.out),
              IsSupersetOf({"SENNIT_ALGORITHM=ring  (set; default auto)", "SENNIT_TIMEOUT=600  (default)"}));
}

TEST(SettingsCommand, PointsOutBadValuesAndUnknownNames) {
  const Outcome outcome = run("SENNIT_TIMEOUT=soon SENNIT_SIMD=mmx SENNIT_ALGO=ring sennit settings");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("=soon  (NOT VALID"), HasSubstr("=mmx  (NOT VALID")));
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("SENNIT_TIMEOUT"), HasSubstr("SENNIT_ALGO is not a setting")));
}

TEST(SettingsCommand, MarkdownHoldsDefaultsWhateverIsSet) {
  EXPECT_THAT(run("SENNIT_LOG=debug sennit settings --markdown").out,
              HasSubstr("\n| `SENNIT_LOG` | `error`, `warn`, `info`, `debug` | `warn` | "));
}

TEST(SettingsCommand, TheManualHoldsTheSameTable) {
  const std::string table = run("sennit settings --markdown").out;
  ASSERT_FALSE(table.empty());
  EXPECT_THAT(run("cat '" SENNIT_DOCS_DIR "/settings.md'").out, HasSubstr(table));
}

TEST(Command, PrintsItsVersion) {
  EXPECT_EQ(run("sennit --version").out,
            fmt::format("sennit {}.{}.{}\n", SENNIT_VERSION_MAJOR, SENNIT_VERSION_MINOR, SENNIT_VERSION_PATCH));
}

TEST(Command, HasHelpForEachSubcommand) {
  EXPECT_THAT(run("sennit --help").out, AllOf(HasSubstr("run"), HasSubstr("bench"), HasSubstr("settings")));
  EXPECT_THAT(run("sennit run --help").out, HasSubstr("--grace"));
  EXPECT_THAT(run("sennit bench --help").out, AllOf(HasSubstr("--minbytes"), HasSubstr("reduce_scatter")));
}

TEST(Command, RefusesAMissingOrUnknownSubcommand) {
  expect_one_error("sennit", 2, "run, bench, topo, plan, tune, doctor, status, diagnose, trace or settings");
  expect_one_error("sennit walk", 2, "walk");
}

TEST(Command, FailsIfItsOutputIsLost) { expect_one_error("sennit settings >/dev/full", 1, "write the output"); }

}  // namespace
}  // namespace sennit::test
