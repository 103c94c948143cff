// What a check has to say.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace sennit::command::doctor {

enum class Level : uint8_t {
  kNotNeeded,  // the machine has nothing to which the check applies
  kPassed,
  kUnchecked,
  kAdvice,
  kProblem,  // a job fails, or loses much of its speed
};

struct Finding {
  std::string check;  // promised by docs/doctor.md
  Level level;
  std::string text;      // it names no host, so that those of alike machines are equal
  std::string remedy{};  // from kUnchecked up
  std::vector<std::string> hosts{};
};
using Findings = std::vector<Finding>;

bool has_problem(const Findings& findings);

// For the way between ranks. Hosts are left out.
std::string encode(const Findings& findings);
Findings decode(std::string_view bytes);

// Adds one host's. Those that are equal but for their hosts become one, and those of one check stay together.
void merge(Findings& all, const Findings& more, const std::string& host);

}  // namespace sennit::command::doctor
