// Writes JSON, for reports that do not repay the time that a JSON library takes to compile.
#pragma once

#include <concepts>
#include <string>
#include <utility>
#include <vector>

namespace sennit::command {

// A list or an object takes one line if that is short, and else one for each member.
class JsonText {
 public:
  using Members = std::vector<std::pair<std::string, JsonText>>;

  JsonText() = default;  // null
  JsonText(bool value) : text_(value ? "true" : "false") {}
  JsonText(std::integral auto value) : text_(std::to_string(value)) {}
  JsonText(double value);              // to ten digits; null unless it is finite
  JsonText(const std::string& value);  // with '?' for control characters and for what is not UTF-8
  JsonText(const char* value) : JsonText(std::string(value)) {}

  static JsonText object(const Members& members);
  static JsonText list(const std::vector<JsonText>& items);
  template <typename T>
  static JsonText list_of(const std::vector<T>& items) {
    return list(std::vector<JsonText>(items.begin(), items.end()));
  }

  // With no newline at its end.
  const std::string& text() const { return text_; }

 private:
  static JsonText enclose(char open, const std::vector<std::string>& parts, char close);

  std::string text_ = "null";
};

}  // namespace sennit::command
