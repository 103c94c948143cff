#include "report/json_text.h"

#include <fmt/core.h>

#include <cmath>

#include "report/words.h"
#include "topology/files/fields.h"

namespace sennit::command {

JsonText::JsonText(double value) {
  if (std::isfinite(value)) text_ = fmt::format("{:.10g}", value);
}

JsonText::JsonText(const std::string& value) : text_(1, '"') {
  for (const char c : topo::printable(value, value.size())) {
    if (c == '"' || c == '\\') text_ += '\\';
    text_ += c;
  }
  text_ += '"';
}

JsonText JsonText::object(const Members& members) {
  std::vector<std::string> parts;
  for (const auto& [key, value] : members) parts.push_back(JsonText(key).text_ + ": " + value.text_);
  return enclose('{', parts, '}');
}

JsonText JsonText::list(const std::vector<JsonText>& items) {
  std::vector<std::string> parts;
  parts.reserve(items.size());
  for (const JsonText& item : items) parts.push_back(item.text_);
  return enclose('[', parts, ']');
}

JsonText JsonText::enclose(char open, const std::vector<std::string>& parts, char close) {
  constexpr size_t kLongestLine = 110;
  std::string inside = joined(parts);
  if (inside.size() > kLongestLine) {
    inside = "\n  ";
    for (const char c : joined(parts, ",\n")) inside.append(1, c).append(c == '\n' ? 2 : 0, ' ');
    inside += '\n';
  }
  JsonText whole;
  whole.text_ = open + inside + close;
  return whole;
}

}  // namespace sennit::command
