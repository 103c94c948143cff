#include "observe/reading.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "failure.h"
#include "runtime/insight/call_text.h"

namespace sennit::command::observe {
namespace {

using nlohmann::json;

constexpr int kLargestSize = INT16_MAX;
constexpr size_t kLongestLine = 64 << 10;

// Without a byte-order mark or the space around it. Empty only at the end.
std::string_view take_line(std::string_view& text) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(line.size());
  return line.substr(0, line.find_last_not_of(" \t") + 1);
}

json parse_line(std::string_view line) {
  return line.size() <= kLongestLine ? json::parse(line, nullptr, false) : json();
}

void require(bool holds) {
  if (!holds) throw std::range_error("a value is out of range");
}

template <class Enum, class Names, class Projection = std::identity>
Enum enum_in(const json& object, const char* key, const Names& names, Enum fallback, Projection name_of_entry = {}) {
  if (!object.contains(key)) return fallback;
  const auto found = std::ranges::find(names, object.at(key).get<std::string>(), name_of_entry);
  require(found != std::end(names));
  return static_cast<Enum>(found - std::begin(names));
}

int rank_in(const json& number, int size) {
  require(number.is_number_unsigned() && number.get<uint64_t>() < static_cast<uint64_t>(size));
  return number.get<int>();
}

uint64_t scaled(const json& object, const char* key, double factor, double most) {
  return static_cast<uint64_t>(std::clamp(object.value(key, 0.0) * factor, 0.0, most));
}

uint64_t whole_in(const json& object, const char* key) {
  require(!object.contains(key) || object.at(key).is_number_unsigned());
  return object.value(key, uint64_t{0});
}

NumberedCall call_in(const json& call) {
  const CallShape shape{enum_in(call, "collective", kCollectiveNames, sennit::Collective{}),
                        call.value("uneven", false),
                        enum_in(call, "type", kTypeTraits, Type::kUint8, &TypeTraits::name),
                        enum_in(call, "op", kOpNames, Op::kSum),
                        rank_in(call.value("root", call.value("peer", json(0U))), kLargestSize),
                        whole_in(call, "bytes"),
                        enum_in(call, "purpose", kPurposeNames, Purpose::kCaller),
                        call.value("cuda", false)};
  return {whole_in(call, "number"), {shape.kind(), shape.bytes, whole_in(call, "tag")}};
}

Stall stall_in(const json& waiting, int size) {
  Stall stall{call_in(waiting.at("call")), static_cast<uint32_t>(scaled(waiting, "seconds", 1e3, 4e9))};
  for (const json& rank : waiting.at("for")) stall.await(rank_in(rank, size));
  return stall;
}

Snapshot::Sighting sighting_in(const json& line, int size) {
  Standing standing{.condition = enum_in(line, "state", kConditionNames, Condition::kUnknown),
                    .bytes = whole_in(line, "bytes"),
                    .waited_nanoseconds = scaled(line, "seconds_waiting", 1e9, 1e19)};
  if (line.contains("latest")) standing.latest = call_in(line.at("latest"));
  if (line.contains("latest_transfer")) standing.latest_transfer = call_in(line.at("latest_transfer"));
  if (line.contains("waiting")) standing.stall = stall_in(line.at("waiting"), size);
  if (line.contains("elsewhere")) {
    standing.elsewhere.stall = stall_in(line.at("elsewhere").at("waiting"), kLargestSize);
    store_text(standing.elsewhere.text, line.at("elsewhere").at("text").get<std::string>());
  }
  return {line.at("where").get<std::string>(), standing};
}

Reading header_in(const json& line) {
  require(line.at("format") == Snapshot::kFormat);
  if (const int version = rank_in(line.at("version"), INT32_MAX); version != Snapshot::kVersion) {
    throw Failure(kExitUsage, fmt::format("it has version {} of the format, so use a newer Sennit", version));
  }
  Reading reading;
  reading.communicator = line.at("communicator").get<std::string>();
  reading.name = line.at("name").get<std::string>();
  reading.size = rank_in(line.at("size"), kLargestSize + 1);
  reading.rank = rank_in(line.at("rank"), reading.size);
  reading.time = line.at("time").get<double>();
  return reading;
}

// Later releases may add lines and fields.
void add_line(Reading& reading, const json& line) {
  require(line.is_object());
  if (line.contains("failure")) {
    const json& failure = line.at("failure");
    std::vector<int> culprits;
    for (const json& rank : failure.at("culprits")) culprits.push_back(rank_in(rank, reading.size));
    std::ranges::sort(culprits);
    reading.failure.emplace(rank_in(failure.at("status"), 256), failure.at("text").get<std::string>(), culprits);
  } else if (line.contains("rank")) {
    const Snapshot::Sighting sighting = sighting_in(line, reading.size);
    reading.ranks[rank_in(line.at("rank"), reading.size)] = sighting;
  } else if (line.contains("call")) {
    reading.calls.push_back(call_in(line.at("call")));
  } else if (line.contains("transfer")) {
    reading.transfers.push_back(call_in(line.at("transfer")));
  } else if (line.contains("count")) {
    const json& count = line.at("count");
    reading.counts[enum_in(count, "collective", kCollectiveNames, 0)] = {whole_in(count, "calls"),
                                                                         whole_in(count, "bytes")};
  }
}

}  // namespace

std::vector<Reading> read_snapshots(std::string_view text) {
  std::vector<Reading> readings;
  bool is_damaged = false;
  for (std::string_view words = take_line(text); !words.empty(); words = take_line(text)) {
    try {
      const json line = parse_line(words);
      if (line.contains("format")) {
        readings.push_back(header_in(line));
        is_damaged = false;
      } else if (!readings.empty()) {
        add_line(readings.back(), line);
        readings.back().is_whole = line.contains("end") && !is_damaged;
      }
    } catch (const json::exception&) {
      is_damaged = true;
    } catch (const std::range_error&) {
      is_damaged = true;
    }
  }
  if (readings.empty()) throw Failure(kExitUsage, "it has no whole header of Sennit's recorder");
  return readings;
}

std::vector<std::string> read_events(std::string_view text, bool& is_whole) {
  std::vector<std::string> events;
  std::string_view line = take_line(text);
  if (line == "[") {
    for (line = take_line(text); line.starts_with('{'); line = take_line(text)) {
      if (line.ends_with(',')) line.remove_suffix(1);
      if (line.size() > kLongestLine || !json::accept(line)) break;
      events.emplace_back(line);
    }
  }
  is_whole = line == "]";
  return events;
}

std::vector<std::string> files_in(const std::string& path, std::string_view ending) {
  namespace fs = std::filesystem;
  std::error_code error;
  if (fs::is_regular_file(path, error)) return {path};
  std::vector<std::string> files;
  for (fs::recursive_directory_iterator entry(path, fs::directory_options::skip_permission_denied, error), end;
       !error && entry != end; entry.increment(error)) {
    std::error_code ignored;
    if (entry->is_regular_file(ignored) && entry->path().string().ends_with(ending)) files.push_back(entry->path());
  }
  if (error)
    throw usage_error("could not read '{}': {}. Give the folder that the ranks wrote to.", path, error.message());
  std::ranges::sort(files);
  return files;
}

std::string contents_of(const std::string& path, size_t most_bytes) {
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  if (!file) throw Failure(kExitFailure, std::generic_category().message(errno));
  const auto bytes = static_cast<size_t>(file.tellg());
  if (bytes > most_bytes) throw Failure(kExitUsage, fmt::format("it is longer than {} MiB", most_bytes >> 20));
  std::string text(bytes, '\0');
  text.resize(file.seekg(0).read(text.data(), static_cast<std::streamsize>(bytes)).gcount());
  return text;
}

}  // namespace sennit::command::observe
