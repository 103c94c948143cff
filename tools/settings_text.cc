#include "settings_text.h"

#include "base/error.h"
#include "base/settings.h"

namespace sennit::command {
namespace {

// Why the library would refuse the setting's value, or nothing.
std::string objection_to(const Setting& setting) {
  const std::string_view values = setting.values;
  try {
    if (values == "seconds") read_seconds(setting, 0);
    if (values.find('|') != std::string_view::npos) read_choice(setting);
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

// "a|b" becomes "a, b", with each choice between `quotes`. A unit stays as it is.
std::string describe_values(const Setting& setting, const std::string& quotes) {
  std::string text;
  for (const char c : std::string_view(setting.values)) {
    text += c == '|' ? fmt::format("{0}, {0}", quotes) : std::string(1, c);
  }
  return text == setting.values ? text : quotes + text + quotes;
}

}  // namespace

SettingsListing list_settings() {
  warn_of_unknown_variables();
  SettingsListing listing;
  for (const Setting& setting : settings_table()) {
    const char* set = variable(setting.name);
    if (set != nullptr && std::string_view(setting.name) == kSecretSetting.name) set = "(hidden)";
    const std::string objection = objection_to(setting);
    if (listing.first_error.empty()) listing.first_error = objection;
    const char* fallback = *setting.fallback != '\0' ? setting.fallback : "none";
    const std::string origin =
        set ? fmt::format("{}; default {}", objection.empty() ? "set" : "NOT VALID", fallback) : "default";
    listing.text += fmt::format("{}={}  ({})\n    {}\n    Values: {}\n", setting.name, set ? set : setting.fallback,
                                origin, setting.meaning, describe_values(setting, ""));
  }
  return listing;
}

std::string settings_markdown() {
  std::string text = "| Variable | Values | Default | Meaning |\n|---|---|---|---|\n";
  for (const Setting& setting : settings_table()) {
    const std::string fallback = *setting.fallback != '\0' ? fmt::format("`{}`", setting.fallback) : "none";
    text += fmt::format("| `{}` | {} | {} | {} |\n", setting.name, describe_values(setting, "`"), fallback,
                        setting.meaning);
  }
  return text;
}

}  // namespace sennit::command
