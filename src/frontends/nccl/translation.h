// From NCCL's variables to Sennit's settings. Pure: it reads and changes nothing.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace sennit::nccl {

using Variables = std::map<std::string, std::string>;

struct Translation {
  Variables settings;
  std::vector<std::string> ignored;  // names
  std::optional<bool> blocking;
  bool prints_version = false;
};

// A variable whose value has no counterpart is ignored, as an unknown one is.
Translation translate(const Variables& variables);

// Adds the assignments of a file such as /etc/nccl.conf, for names that have none yet.
void add_assignments(const std::string& text, Variables& variables);

}  // namespace sennit::nccl
