// `sennit settings`: the library's table of settings, as text.
#pragma once

#include <string>

namespace sennit::command {

struct SettingsListing {
  std::string text;
  std::string first_error;  // empty if the library accepts every value
};

// With the values in this environment.
SettingsListing list_settings();

// Independent of the environment.
std::string settings_markdown();

}  // namespace sennit::command
