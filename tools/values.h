// The values of flags. Each function throws a usage error that names the flag and what it accepts.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "bench/options.h"
#include "launch/launch.h"
#include "protocol/element.h"

namespace sennit::command {

// A flag as the user gave it.
struct Flag {
  std::string_view name;
  std::string_view text;
};

size_t parse_whole_number(Flag flag, size_t least, size_t most, std::string_view remark = "");
// A number, perhaps with a fraction and a binary suffix: 4096, 4K, 1.5M, 2GiB.
size_t parse_bytes(Flag flag);
inline int parse_ranks(Flag flag) { return static_cast<int>(parse_whole_number(flag, 1, kMaxLocalRanks)); }
double parse_seconds(Flag flag);
Binding parse_binding(Flag flag);
Device parse_device(Flag flag);
const Collective* parse_collective(Flag flag);
// "all", or names with commas between them.
std::vector<Type> parse_types(Flag flag);
std::vector<Op> parse_ops(Flag flag);

// For help texts.
std::string collective_names();
std::string type_names();
std::string op_names();

}  // namespace sennit::command
