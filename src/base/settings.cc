#include "base/settings.h"

#include <fnmatch.h>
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
                              kLogFileSetting,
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
                              kIpVersionSetting,
                              kPortsSetting,
                              kRootSetting,
                              kSecretSetting,
                              kHostIdSetting,
                              kGpuDirectSetting,
                              kVerbsDevicesSetting,
                              kVerbsGidIndexSetting,
                              kVerbsTrafficClassSetting,
                              kVerbsServiceLevelSetting,
                              kVerbsPartitionSetting,
                              kVerbsTimeoutSetting,
                              kVerbsRetriesSetting};

// Never freed, since another thread may be reading one that is replaced.
struct Preset {
  std::string value;
  const Preset* earlier;
};
std::atomic<const Preset*> presets[std::size(kTable)];
std::atomic<const char* (*)(const char*)> variable_reader;

std::atomic<const Preset*>* preset_of(std::string_view name) {
  const auto row = std::ranges::find(kTable, name, &Setting::name);
  return row != std::end(kTable) ? &presets[row - kTable] : nullptr;
}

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
  if (const auto reader = variable_reader.load()) return reader(name);
  const char* text = std::getenv(name);
  if (text != nullptr && *text != '\0') return text;
  const auto* slot = preset_of(name);
  const Preset* latest = slot != nullptr ? slot->load() : nullptr;
  return latest != nullptr && !latest->value.empty() ? latest->value.c_str() : nullptr;
}

void preset(std::string_view name, const char* value) {
  auto* slot = preset_of(name);
  if (slot == nullptr) fail(SENNIT_ERROR_INVALID_ARGUMENT, "{} is not a setting. `sennit settings` lists them.", name);
  auto* added = new Preset{value != nullptr ? value : "", slot->load()};
  while (!slot->compare_exchange_weak(added->earlier, added)) continue;
}

void read_variables_through(const char* (*reader)(const char* name)) {
  if (reader != variable) variable_reader = reader;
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

NameFilter::NameFilter(const Setting& setting) : patterns_(read_list(setting)) {
  if (patterns_.empty()) return;
  std::string& first = patterns_[0];
  excludes_ = first.starts_with('^');
  if (excludes_) first.erase(0, 1);
  is_whole_ = first.starts_with('=');
  if (is_whole_) first.erase(0, 1);
}

bool NameFilter::matches(std::string_view name) const {
  return std::ranges::any_of(patterns_, [&](const std::string& pattern) {
    return is_whole_ ? fnmatch(pattern.c_str(), std::string(name).c_str(), 0) == 0 : name.starts_with(pattern);
  });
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
