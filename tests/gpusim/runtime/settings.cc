#include "gpusim/runtime/settings.h"

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>

namespace gpusim::runtime {
namespace {

Settings& stored_settings() {
  static auto& stored = *new Settings;
  return stored;
}

std::string_view variable(const char* name) {
  const char* text = std::getenv(name);
  return text ? text : "";
}

std::optional<uint64_t> parse_number(std::string_view text) {
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

[[noreturn]] void reject(const char* name, const std::string& allowed) {
  throw std::runtime_error(std::string(name) + " is \"" + std::string(variable(name)) + "\". Set it to " + allowed +
                           ".");
}

uint64_t number(const char* name, uint64_t fallback, uint64_t least, uint64_t most) {
  if (variable(name).empty()) return fallback;
  const auto value = parse_number(variable(name));
  if (!value || *value < least || *value > most) {
    reject(name, "a number from " + std::to_string(least) + " to " + std::to_string(most));
  }
  return *value;
}

// The index of the variable's value. The first is the default.
int choice(const char* name, std::initializer_list<std::string_view> values) {
  if (variable(name).empty()) return 0;
  const auto* found = std::find(values.begin(), values.end(), variable(name));
  if (found != values.end()) return static_cast<int>(found - values.begin());
  std::string allowed = "one of:";
  for (const auto value : values) allowed.append(" ").append(value);
  reject(name, allowed);
}

// Entries with commas between them. `format` is for sscanf: N numbers, and then %n.
template <size_t N>
std::vector<std::array<unsigned, N>> tuples(const char* name, const char* format, const char* example) {
  std::vector<std::array<unsigned, N>> entries;
  for (const char* rest = variable(name).data(); *rest != '\0'; rest += *rest == ',' ? 1 : 0) {
    int length = 0;
    std::apply([&](auto&... numbers) { std::sscanf(rest, format, &numbers..., &length); }, entries.emplace_back());
    if (length == 0) reject(name, std::string("a list such as ") + example);
    rest += length;
  }
  return entries;
}

// As in CUDA, the list ends at its first entry that names no GPU, and a repeated entry hides them all.
std::vector<int> visible_among(uint64_t gpus) {
  std::vector<int> visible;
  if (!std::getenv("CUDA_VISIBLE_DEVICES")) {
    while (visible.size() < gpus) visible.push_back(static_cast<int>(visible.size()));
    return visible;
  }
  for (auto rest = variable("CUDA_VISIBLE_DEVICES"); !rest.empty();) {
    const auto entry = rest.substr(0, rest.find(','));
    rest.remove_prefix(std::min(entry.size() + 1, rest.size()));
    const auto gpu = parse_number(entry);
    if (!gpu || *gpu >= gpus) break;
    if (std::count(visible.begin(), visible.end(), static_cast<int>(*gpu)) != 0) return {};
    visible.push_back(static_cast<int>(*gpu));
  }
  return visible;
}

}  // namespace

void read_settings() {
  Settings& read = stored_settings();
  read.has_driver = choice("GPUSIM_DRIVER", {"present", "none"}) == 0;
  const uint64_t gpus = number("GPUSIM_DEVICES", 2, 0, 64);
  read.visible_gpus = visible_among(gpus);
  read.bus_ids = tuples<3>("GPUSIM_BUS_IDS", "%x:%x:%x.0%n", "0000:3b:00.0,0000:5e:00.0");
  // In a domain of their own, so that they are not taken for devices of the real machine.
  for (unsigned gpu = read.bus_ids.size(); gpu < gpus; ++gpu) read.bus_ids.push_back({0x5e00, 0x10 + gpu, 0});
  read.strangers = tuples<2>("GPUSIM_STRANGERS", "%u-%u%n", "0-5,1-4");
  read.architecture = choice("GPUSIM_ARCH", {"90", "80"}) == 0 ? 90 : 80;
  read.multiprocessors = static_cast<int>(number("GPUSIM_SMS", 8, 1, 1024));
  read.memory_bytes = number("GPUSIM_MEMORY_MIB", 80 << 10, 1, 1 << 20) << 20;
  read.garbage_bytes = number("GPUSIM_GARBAGE_KIB", 256, 0, 1 << 30) << 10;
  read.seed = number("GPUSIM_SEED", 0, 0, UINT64_MAX);
  read.peer_mode = static_cast<PeerMode>(choice("GPUSIM_PEER", {"full", "none", "one-way", "lossy", "no-ipc"}));
  read.logs_refusals = number("GPUSIM_LOG", 0, 0, 1) == 1;
  read.blocking_launches = variable("CUDA_LAUNCH_BLOCKING") == "1";
  read.one_work_queue = variable("CUDA_DEVICE_MAX_CONNECTIONS") == "1";
  read.lazy_loading = variable("CUDA_MODULE_LOADING") != "EAGER";
}

const Settings& settings() { return stored_settings(); }

}  // namespace gpusim::runtime
