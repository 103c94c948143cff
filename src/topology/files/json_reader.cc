#include <algorithm>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>
#include <type_traits>

#include "base/text.h"
#include "topology/files/bounds.h"
#include "topology/files/json_fields.h"

namespace sennit::topo {
namespace {

using Json = nlohmann::json;

// Just past the document's closing brace. This applies the limits before anything is built.
size_t end_of_json(const Source& source, size_t start) {
  int depth = 0;
  size_t items = 0;
  bool is_quoted = false;
  for (size_t at = start; at < source.text.size(); ++at) {
    const char character = source.text[at];
    if (character == '"') is_quoted = !is_quoted;
    if (is_quoted) {
      at += character == '\\' ? 1 : 0;
      continue;
    }
    const bool opens = character == '{' || character == '[';
    if (opens && ++depth > kMostNesting) refuse_excess(source.place(at), kMostNesting, "levels of nesting");
    if ((opens || character == ',') && ++items > kMostFileItems)
      refuse_excess(source.name, kMostFileItems, "JSON values");
    if ((character == '}' || character == ']') && --depth == 0) return at + 1;
  }
  return std::string::npos;
}

Json parse_json(const Source& source, size_t start) {
  constexpr const char* kRemedy = "Mend it, or write it again with `sennit topo --json`";
  const size_t end = end_of_json(source, start);
  const char* const text = source.text.data();
  try {
    return Json::parse(text + start, text + std::min(end, source.text.size()));
  } catch (const Json::parse_error& error) {
    const bool is_cut = start + error.byte >= source.text.size() && end == std::string::npos;
    refuse(source.place(start + error.byte - 1), is_cut ? "the JSON is cut short" : "the JSON is damaged", kRemedy);
  } catch (const Json::out_of_range&) {
    refuse(source.name, "the JSON has a number that is too large", kRemedy);
  }
}

// A value of the document, and the way to it: "nodes[3].gpu.sm".
struct JsonValue {
  [[noreturn]] void refuse_as(const std::string& expected) const {
    refuse(source.name, fmt::format("{} is not {}", path, expected), "Correct it, or write the file again");
  }

  // Null, if there is none.
  JsonValue member(const char* name) const {
    static const Json kNull;
    const auto found = json.find(name);
    return {source, found == json.end() ? kNull : *found, path.empty() ? name : path + '.' + name};
  }

  double whole_number(double least, double most) const {
    const double number = json.is_number() ? json.get<double>() : NAN;
    if (number != std::floor(number) || number < least || number > most) {
      refuse_as(fmt::format("a whole number from {} to {}", least, most));
    }
    return number;
  }

  size_t choice(std::span<const char* const> names) const {
    std::string listed;
    for (size_t at = 0; at < names.size(); ++at) {
      if (json.is_string() && json.get_ref<const std::string&>() == names[at]) return at;
      listed += fmt::format("{} \"{}\"", at == 0 ? "one of" : ",", names[at]);
    }
    refuse_as(listed);
  }

  // Null leaves the default.
  template <class T>
  void read(T& value) const {
    if (json.is_null()) return;
    if constexpr (std::is_same_v<T, bool>) {
      if (!json.is_boolean()) refuse_as("true or false");
      value = json.get<bool>();
    } else if constexpr (std::is_integral_v<T>) {
      using Limits = std::numeric_limits<T>;
      value = static_cast<T>(whole_number(Limits::min(), std::min(static_cast<double>(Limits::max()), 1e15)));
    } else if constexpr (std::is_floating_point_v<T>) {
      if (!json.is_number()) refuse_as("a number");
      value = json.get<double>();
    } else if constexpr (std::is_enum_v<T>) {
      value = static_cast<T>(choice(names_of(value)));
    } else if constexpr (std::is_same_v<T, std::string>) {
      if (!json.is_string()) refuse_as("a string");
      value = json.get_ref<const std::string&>();
    } else if constexpr (requires { value.begin(); }) {
      if (!json.is_array()) refuse_as("a list");
      if (json.size() > kMostListed) refuse_excess(source.name, kMostListed, "entries in " + path);
      for (const Json& each : json) {
        const size_t at = value.size();
        const JsonValue entry{source, each, fmt::format("{}[{}]", path, at)};
        entry.read(value.emplace_back());
        if constexpr (std::is_same_v<T, std::vector<Node>>) entry.check_id(at);
      }
    } else {
      if (!json.is_object()) refuse_as("an object");
      list_fields(&value, [&](const char* name, auto field) { member(name).read(value.*field); });
    }
  }

  // Parents and links go by place, so a node removed by hand would silently rewire those after it.
  void check_id(size_t place) const {
    uint64_t id = place;
    member("id").read(id);
    if (id != place) member("id").refuse_as(fmt::format("{}, the node's place in the list", place));
  }

  static constexpr size_t kMostListed = kMostGpus * kMostGpus;
  const Source& source;
  const Json& json;
  std::string path;
};

}  // namespace

Machine read_json(const Source& source, size_t start) {
  const Json json = parse_json(source, start);
  const JsonValue document{source, json, ""};
  const Json& format = document.member("format").json;
  if (!format.is_string() || format.get_ref<const std::string&>() != kJsonFormat) {
    refuse(source.name, fmt::format("this JSON is not a topology: its \"format\" is not \"{}\"", kJsonFormat),
           "Pass the output of `sennit topo --json`");
  }
  const double version = document.member("version").whole_number(1, 1e9);
  if (version > kJsonVersion) {
    refuse(source.name,
           fmt::format("the file is of version {}, and this Sennit reads up to version {}", version, kJsonVersion),
           "Update Sennit, or write the file with this one");
  }
  if (document.member("nodes").json.is_null()) document.member("nodes").refuse_as("a list");
  Machine machine;
  document.read(machine);
  return machine;
}

}  // namespace sennit::topo
