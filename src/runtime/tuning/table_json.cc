#include <algorithm>
#include <nlohmann/json.hpp>
#include <span>
#include <tuple>

#include "base/error.h"
#include "runtime/tuning/table.h"

namespace sennit::tuning {
namespace {

using nlohmann::json;

constexpr const char* kFormat = "sennit-tuning";
constexpr uint64_t kVersion = 1;
constexpr size_t kMostEntries = 1024, kLongestText = 200, kDeepest = 8;
constexpr uint32_t kMostCounted = 1 << 24, kMostChannels = 1024;
// A chunk holds whole elements and whole lines, on the host and on a GPU.
constexpr uint32_t kChunkUnit = 128, kLongestChunk = 1 << 30;

struct Damage : std::runtime_error {
  using runtime_error::runtime_error;
};

// A value, and the way to it for messages.
struct Field {
  [[noreturn]] void must(const std::string& rule) const {
    throw Damage(fmt::format("{} must {}", path.empty() ? "the table" : path, rule));
  }

  bool has(const char* key) const { return value.contains(key); }
  Field operator[](const char* key) const {
    if (!has(key)) must(fmt::format("have \"{}\"", key));
    return {value.at(key), path.empty() ? key : path + '.' + key};
  }
  void allow_only(std::initializer_list<std::string_view> keys) const {
    if (!value.is_object()) must("be an object");
    for (auto member = value.begin(); member != value.end(); ++member) {
      if (std::find(keys.begin(), keys.end(), member.key()) != keys.end()) continue;
      must(fmt::format("not have {:.40}", json(member.key()).dump(-1, ' ', true)));
    }
  }

  std::vector<Field> items() const {
    if (!value.is_array() || value.size() > kMostEntries) must(fmt::format("be a list of at most {}", kMostEntries));
    std::vector<Field> fields;
    for (const json& item : value) fields.push_back({item, fmt::format("{}[{}]", path, fields.size())});
    return fields;
  }
  template <class Number>
  Number number(Number least, Number most) const {
    if (!value.is_number_unsigned() || value.get<uint64_t>() < least || value.get<uint64_t>() > most) {
      must(fmt::format("be a whole number from {} to {}", least, most));
    }
    return value.get<Number>();
  }
  uint32_t count() const { return number(0U, kMostCounted); }
  bool boolean() const {
    if (!value.is_boolean()) must("be true or false");
    return value.get<bool>();
  }
  std::string text() const {
    const auto* text = value.get_ptr<const std::string*>();
    const auto is_control = [](unsigned char letter) { return letter < ' '; };
    if (text == nullptr || text->size() > kLongestText || std::any_of(text->begin(), text->end(), is_control)) {
      must(fmt::format("be one line of text, of at most {} bytes", kLongestText));
    }
    return *text;
  }
  template <class Enum>
  Enum one_of(std::span<const char* const> names) const {
    std::string all;
    for (size_t i = 0; i < names.size(); ++i) {
      if (value == names[i]) return static_cast<Enum>(i);
      all += fmt::format("{}{}", i == 0 ? "" : "|", names[i]);
    }
    must("be " + all);
  }

  const json& value;
  std::string path;
};

System system_in(const Field& field) {
  field.allow_only({"cpu_model", "cpus", "numa_nodes", "gpus", "simulated"});
  System system{{field["cpu_model"].text(), field["cpus"].count(), field["numa_nodes"].count()}, {}};
  system.gpus.simulated = field.has("simulated") && field["simulated"].boolean();
  for (const Field& gpu : field.has("gpus") ? field["gpus"].items() : std::vector<Field>()) {
    gpu.allow_only({"model", "peer_lanes", "switch_lanes"});
    system.gpus.devices.push_back({gpu["model"].text(), gpu["peer_lanes"].count(), gpu["switch_lanes"].count()});
  }
  std::sort(system.gpus.devices.begin(), system.gpus.devices.end());
  return system;
}

Tuning::Row row_in(const Field& field, Memory memory) {
  field.allow_only({"collective", "from_bytes", "to_bytes", "algorithm", "protocol", "chunk_bytes", "channels"});
  // Not sends and receives, whose two ends could be given different rows.
  const auto collectives = std::span(kCollectiveNames).first(static_cast<int>(Collective::kSend));
  Tuning::Row row{
      field["collective"].one_of<Collective>(collectives),
      field["from_bytes"].number<uint64_t>(0, UINT64_MAX),
      UINT64_MAX,
      {field["algorithm"].one_of<Algorithm>(kAlgorithmNames), field["protocol"].one_of<Protocol>(kProtocolNames)}};
  if (field.has("to_bytes")) row.to_bytes = field["to_bytes"].number(row.from_bytes, row.to_bytes);
  Choice& choice = row.choice;
  if (!implements(choice.algorithm, row.collective)) {
    field["algorithm"].must(fmt::format("be one that {} has", name_of(row.collective)));
  }
  if (field.has("chunk_bytes")) choice.chunk_bytes = field["chunk_bytes"].number(0U, kLongestChunk);
  if (choice.chunk_bytes % kChunkUnit != 0) field["chunk_bytes"].must(fmt::format("be a multiple of {}", kChunkUnit));
  if (field.has("channels")) choice.channels = field["channels"].number(0U, kMostChannels);
  if (memory == Memory::kHost && choice.channels != 0) field["channels"].must("be 0 for host memory");
  return row;
}

void add_section(const Field& field, Table& table) {
  field.allow_only({"memory", "ranks", "rows"});
  const auto memory = field["memory"].one_of<Memory>(kMemoryNames);
  const uint32_t ranks = field["ranks"].number(1U, kMostCounted);
  if (table.find(memory, ranks) != nullptr) field.must("not repeat an earlier section's memory and ranks");
  std::vector<Tuning::Row>& rows = table.section(memory, ranks).rows;
  for (const Field& item : field["rows"].items()) {
    const Tuning::Row row = row_in(item, memory);
    for (size_t i = 0; i < rows.size(); ++i) {
      const Tuning::Row& other = rows[i];
      if (other.collective == row.collective && other.from_bytes <= row.to_bytes && row.from_bytes <= other.to_bytes) {
        item.must(fmt::format("not share sizes with rows[{}]", i));
      }
    }
    rows.push_back(row);
  }
}

json parse_json(std::string_view text) {
  if (text.size() > kMostTableBytes) throw Damage(fmt::format("it is over {} MiB", kMostTableBytes >> 20));
  if (text.empty()) throw Damage("it is empty");
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) throw Damage("it is in UTF-16, and not UTF-8");
  // The parser would take it for the end.
  if (text.find('\0') != std::string_view::npos) throw Damage("it is not text");
  const auto limit_depth = [](int depth, json::parse_event_t, json&) {
    if (static_cast<size_t>(depth) > kDeepest) throw Damage(fmt::format("it nests deeper than {}", kDeepest));
    return true;
  };
  try {
    return json::parse(text.begin(), text.end(), limit_depth);
  } catch (const json::parse_error& error) {
    if (error.byte > text.size()) throw Damage("it is cut short");
    throw Damage(fmt::format("line {} is not JSON", 1 + std::count(text.data(), text.data() + error.byte - 1, '\n')));
  } catch (const json::exception&) {
    throw Damage("it holds a number that is too large");
  }
}

std::string in_quotes(const std::string& text) {
  return json(text).dump(-1, ' ', false, json::error_handler_t::replace);
}

// One item a line.
template <class Item, class Write>
std::string list_of(const std::vector<Item>& items, int indent, const Write& write) {
  std::string text;
  for (const Item& item : items)
    text += fmt::format("{}\n{:{}}{}", text.empty() ? "" : ",", "", indent + 2, write(item));
  return text.empty() ? "[]" : fmt::format("[{}\n{:{}}]", text, "", indent);
}

std::string row_text(const Tuning::Row& row) {
  const auto unless = [](const char* key, uint64_t value, uint64_t absent) {
    return value == absent ? "" : fmt::format(", \"{}\": {}", key, value);
  };
  return fmt::format(R"({{"collective": "{}", "from_bytes": {}{}, "algorithm": "{}", "protocol": "{}"{}{}}})",
                     name_of(row.collective), row.from_bytes, unless("to_bytes", row.to_bytes, UINT64_MAX),
                     name_of(row.choice.algorithm), kProtocolNames[static_cast<int>(row.choice.protocol)],
                     unless("chunk_bytes", row.choice.chunk_bytes, 0), unless("channels", row.choice.channels, 0));
}

std::string section_text(Section section) {
  std::sort(section.tuning.rows.begin(), section.tuning.rows.end(), [](const Tuning::Row& a, const Tuning::Row& b) {
    return std::tie(a.collective, a.from_bytes) < std::tie(b.collective, b.from_bytes);
  });
  return fmt::format(R"({{"memory": "{}", "ranks": {}, "rows": {}}})", kMemoryNames[static_cast<int>(section.memory)],
                     section.ranks, list_of(section.tuning.rows, 4, row_text));
}

std::string gpu_text(const Gpus::Device& gpu) {
  return fmt::format(R"({{"model": {}, "peer_lanes": {}, "switch_lanes": {}}})", in_quotes(gpu.model), gpu.peer_lanes,
                     gpu.switch_lanes);
}

}  // namespace

Table parse_table(std::string_view text, const std::string& name) {
  try {
    const json document = parse_json(text);
    const Field root{document, ""};
    if (!root.has("format") || root["format"].value != kFormat) {
      fail(SENNIT_ERROR_INVALID_ARGUMENT,
           "{} is not a tuning table: it lacks \"format\": \"{}\". Name one that `sennit tune` wrote.", name, kFormat);
    }
    if (const auto version = root["version"].number<uint64_t>(1, UINT64_MAX); version > kVersion) {
      fail(SENNIT_ERROR_UNSUPPORTED,
           "{} is a tuning table of version {}, and this Sennit reads up to {}. Upgrade Sennit, or tune anew.", name,
           version, kVersion);
    }
    root.allow_only({"format", "version", "system", "sections"});
    Table table{system_in(root["system"]), {}};
    for (const Field& section : root["sections"].items()) add_section(section, table);
    return table;
  } catch (const Damage& damage) {
    fail(SENNIT_ERROR_INVALID_ARGUMENT, "{} is not a valid tuning table: {}. Correct it, or tune anew.", name,
         damage.what());
  }
}

std::string text_of(Table table) {
  std::sort(table.sections.begin(), table.sections.end(), [](const Section& a, const Section& b) {
    return std::tie(a.memory, a.ranks) < std::tie(b.memory, b.ranks);
  });
  const auto& [cpus, gpus] = table.system;
  return fmt::format(R"({{
  "format": "{}",
  "version": {},
  "system": {{
    "cpu_model": {},
    "cpus": {},
    "numa_nodes": {},
    "gpus": {},
    "simulated": {}
  }},
  "sections": {}
}}
)",
                     kFormat, kVersion, in_quotes(cpus.model), cpus.count, cpus.numa_nodes,
                     list_of(gpus.devices, 4, gpu_text), gpus.simulated, list_of(table.sections, 2, section_text));
}

}  // namespace sennit::tuning
