// A node or a link to a line, so that a file can be edited and compared.
#include <type_traits>

#include "base/text.h"
#include "topology/files/fields.h"
#include "topology/files/files.h"
#include "topology/files/json_fields.h"

namespace sennit::topo {
namespace {

std::string json_of(const std::string& text) {
  std::string json = "\"";
  for (const char character : printable(text, text.size())) {
    if (character == '"' || character == '\\') json += '\\';
    json += character;
  }
  return json + '"';
}

template <class T>
std::string json_of(const T& value, std::string members = "") {
  if constexpr (std::is_arithmetic_v<T>) {
    return fmt::format("{}", value);
  } else if constexpr (std::is_enum_v<T>) {
    return json_of(std::string(names_of(value)[static_cast<size_t>(value)]));
  } else if constexpr (requires { value.begin(); }) {
    for (const auto& each : value) members += (members.empty() ? "" : ", ") + json_of(each);
    return '[' + members + ']';
  } else {
    list_fields(&value, [&](std::string_view name, auto member) {
      if (value.*member == T{}.*member && name != "kind") return;
      members += fmt::format("{}\"{}\": {}", members.empty() ? "" : ", ", name, json_of(value.*member));
    });
    return '{' + members + '}';
  }
}

std::string json_lines(size_t count, auto line) {
  std::string json = "[";
  for (size_t at = 0; at < count; ++at) json += (at == 0 ? "\n    " : ",\n    ") + line(at);
  return json + (count == 0 ? "]" : "\n  ]");
}

}  // namespace

std::string to_json(const Machine& machine) {
  const auto node = [&](size_t at) { return json_of(machine.nodes[at], fmt::format("\"id\": {}", at)); };
  const auto link = [&](size_t at) { return json_of(machine.links[at]); };
  const auto remark = [&](size_t at) { return json_of(machine.remarks[at]); };
  return fmt::format(
      "{{\n  \"format\": \"{}\",\n  \"version\": {},\n  \"name\": {},\n  \"nodes\": {},\n  \"links\": {},\n"
      "  \"remarks\": {}\n}}\n",
      kJsonFormat, kJsonVersion, json_of(machine.name), json_lines(machine.nodes.size(), node),
      json_lines(machine.links.size(), link), json_lines(machine.remarks.size(), remark));
}

}  // namespace sennit::topo
