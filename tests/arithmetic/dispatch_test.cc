#include <algorithm>
#include <fstream>
#include <iterator>
#include <set>

#include "arithmetic/harness.h"

namespace sennit::arithmetic_test {
namespace {

std::vector<std::string> instruction_sets_that_linux_reports() {
#if defined(__x86_64__) && !defined(SENNIT_ONE_INSTRUCTION_SET)
  std::ifstream cpuinfo("/proc/cpuinfo");
  const std::set<std::string> words(std::istream_iterator<std::string>(cpuinfo), {});
  const auto has = [&](const std::set<std::string>& flags) {
    return std::includes(words.begin(), words.end(), flags.begin(), flags.end());
  };
  if (!has({"avx2", "bmi1", "bmi2", "fma", "f16c"})) return {"baseline"};
  if (!has({"avx512f", "avx512vl", "avx512dq", "avx512bw", "avx512cd"})) return {"avx2", "baseline"};
#endif
  return instruction_sets();
}

TEST(Dispatch, OffersWhatTheCpuHasBestFirst) {
  std::vector<std::string> offered;
  for (const host::Kernels* kernels : host::supported_kernels()) offered.emplace_back(kernels->instruction_set);
  EXPECT_EQ(offered, instruction_sets_that_linux_reports());
}

}  // namespace
}  // namespace sennit::arithmetic_test
