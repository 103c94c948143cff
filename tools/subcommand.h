// A subcommand as data, so that it can declare its flags without including CLI11.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "values.h"

namespace sennit::command {

struct Option {
  std::string names;        // "-n,--ranks", or "FILE" for a positional argument
  const char* placeholder;  // null for a switch
  std::string help;
  std::function<void(Flag)> store;
};

struct Subcommand {
  std::string name;
  std::string summary;
  std::string example;
  std::vector<Option> options;
  // Called after the options are stored, with all arguments after the program's name. Returns the exit status.
  std::function<int(const std::vector<std::string>&)> run;
};

Subcommand status_command();
Subcommand diagnose_command();
Subcommand trace_command();
Subcommand topo_command();
Subcommand plan_command();
Subcommand tune_command();
Subcommand doctor_command();

}  // namespace sennit::command
