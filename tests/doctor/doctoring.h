// Runs `sennit doctor` as a user would.
#pragma once

#include <gmock/gmock.h>

#include "base/text.h"
#include "command/command.h"

namespace sennit::test {

// The standard output, with single spaces, so that neither columns nor wrapping matter. The real sysfs is hidden, so
// that the state of the machine under the test does not either.
inline std::string doctor_says(const std::string& script, int status) {
  const Outcome outcome = run("export HWLOC_SYNTHETIC=pu:2 SENNIT_RECORDER_DIR=none; " + script);
  EXPECT_EQ(outcome.status, status) << script << '\n' << outcome.out << outcome.err;
  std::string text;
  for (const std::string& word : words_of(outcome.out)) text += word + ' ';
  return text;
}

}  // namespace sennit::test
