#include "base/settings.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <vector>

#include "base/error.h"
#include "base/log.h"

namespace sennit {
namespace {

constexpr Setting kTable[] = {kLogSetting,
                              kTimeoutSetting,
                              kAlgorithmSetting,
                              kProtocolSetting,
                              kProcessVmSetting,
                              kSimdSetting,
                              kCudaBlocksSetting,
                              kCudaMemorySetting,
                              kCudaP2pSetting,
                              kCudaGraphMixingSetting,
                              kCheckPointersSetting,
                              kRoundOnceSetting,
                              kReproducibleSetting,
                              kRecorderDirSetting,
                              kTraceDirSetting,
                              kTopoFileSetting,
                              kTuningFileSetting,
                              kTransportsSetting,
                              kInterfacesSetting,
                              kPortsSetting,
                              kRootSetting,
                              kSecretSetting,
                              kHostIdSetting,
                              kGpuDirectSetting,
                              kVerbsDevicesSetting,
                              kVerbsGidIndexSetting,
                              kVerbsTrafficClassSetting,
                              kVerbsServiceLevelSetting};

std::vector<std::string_view> choices_of(const Setting& setting) {
  std::vector<std::string_view> choices;
  std::string_view rest = setting.values;
  for (size_t bar = rest.find('|'); bar != std::string_view::npos; bar = rest.find('|')) {
    choices.push_back(rest.substr(0, bar));
    rest.remove_prefix(bar + 1);
  }
  choices.push_back(rest);
  return choices;
}

double parse_seconds(const Setting& setting, std::string_view text) {
  double seconds = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), seconds);
  if (error != std::errc() || end != text.data() + text.size() || !(seconds >= 0)) {
    fail(SENNIT_ERROR_INVALID_ARGUMENT, "{}=\"{}\" is not valid. Give a number of seconds, or 0 for no limit.",
         setting.name, text);
  }
  return seconds;
}

}  // namespace

std::span<const Setting> settings_table() { return kTable; }

const char* variable(const char* name) {
  const char* text = std::getenv(name);
  return text != nullptr && *text != '\0' ? text : nullptr;
}

int find_choice(const Setting& setting, std::string_view text) {
  const auto choices = choices_of(setting);
  const auto match = std::find_if(choices.begin(), choices.end(), [&](std::string_view choice) {
    return std::equal(choice.begin(), choice.end(), text.begin(), text.end(),
                      [](char lower, unsigned char any) { return lower == std::tolower(any); });
  });
  return match == choices.end() ? -1 : static_cast<int>(match - choices.begin());
}

std::string choice_name(const Setting& setting, int choice) { return std::string(choices_of(setting).at(choice)); }

int read_choice(const Setting& setting, const char* configured) {
  const char* set = variable(setting.name);
  if (configured == nullptr || *configured == '\0') configured = setting.fallback;
  const char* text = set != nullptr ? set : configured;
  const int choice = find_choice(setting, text);
  if (choice < 0) {
    fail(SENNIT_ERROR_INVALID_ARGUMENT, "{}{}=\"{}\" is not valid. Choose from {}.",
         set != nullptr ? "" : "the config's value for ", setting.name, text, setting.values);
  }
  return choice;
}

double read_seconds(const Setting& setting, double configured) {
  if (std::isnan(configured)) {
    fail(SENNIT_ERROR_INVALID_ARGUMENT, "the config's timeout_seconds is NaN. Give seconds, or 0 for the default.");
  }
  double seconds = configured != 0 ? configured : parse_seconds(setting, setting.fallback);
  if (const char* set = variable(setting.name)) seconds = parse_seconds(setting, set);
  return seconds > 0 ? seconds : std::numeric_limits<double>::infinity();
}

uint32_t read_number(const Setting& setting, uint32_t least, uint32_t most) {
  const char* set = variable(setting.name);
  const std::string_view text = set != nullptr ? set : setting.fallback;
  uint32_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || number < least || number > most) {
    fail(SENNIT_ERROR_INVALID_ARGUMENT, "{}=\"{}\" is not valid. Give a whole number of {}, from {} to {}.",
         setting.name, text, setting.values, least, most);
  }
  return number;
}

std::vector<std::string> split_list(std::string_view text) {
  std::vector<std::string> items;
  for (size_t start = 0; (start = text.find_first_not_of(", ", start)) != std::string_view::npos;) {
    start += items.emplace_back(text.substr(start, text.find_first_of(", ", start) - start)).size();
  }
  return items;
}

std::vector<std::string> read_list(const Setting& setting) {
  const char* set = variable(setting.name);
  return split_list(set != nullptr ? set : setting.fallback);
}

NameFilter::NameFilter(const Setting& setting)
    : prefixes_(read_list(setting)), excludes_(!prefixes_.empty() && prefixes_[0].starts_with('^')) {
  if (excludes_) prefixes_[0].erase(0, 1);
}

bool NameFilter::matches(std::string_view name) const {
  return std::any_of(prefixes_.begin(), prefixes_.end(), [&](auto& prefix) { return name.starts_with(prefix); });
}

void warn_of_unknown_variables() {
  static std::atomic<bool> warned{false};
  if (warned.exchange(true)) return;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view assignment = *entry, name = assignment.substr(0, assignment.find('='));
    const bool known = std::any_of(std::begin(kTable), std::end(kTable), [&](auto& row) { return name == row.name; });
    if (name.starts_with("SENNIT_") && !known) {
      log(LogLevel::kWarn, "{} is not a setting and is ignored. `sennit settings` lists them.", name);
    }
  }
}

}  // namespace sennit
