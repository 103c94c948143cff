// The command's flags. Only command_line.cc includes CLI11, which is slow to compile.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "bench/options.h"
#include "launch/launch.h"
#include "subcommand.h"

namespace sennit::command {

struct SettingsOptions {
  bool markdown = false;
};

// Help or the version, to print.
struct Text {
  std::string text;
};

using Request = std::variant<Text, LaunchOptions, BenchOptions, SettingsOptions, Subcommand>;

// `arguments` are those after the program's name. Throws a usage error.
Request parse_command_line(const std::vector<std::string>& arguments);

}  // namespace sennit::command
