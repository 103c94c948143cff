// PTX text as words and punctuation.
#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace gpusim {

// Text that is not PTX, or PTX that the machine lacks.
struct Unreadable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline std::string quoted(std::string_view text) { return "`" + std::string(text) + "`"; }

struct Number {
  enum Kind : uint8_t { kInteger, kFloat, kDouble } kind = kInteger;
  uint64_t bits = 0;
};

// An opcode with its modifiers is one token. Directives are split at each dot, for `.reg.b32` is legal.
class Tokens {
 public:
  explicit Tokens(std::string_view text) : text_(text) { advance(); }

  bool at_end() const { return current_.empty(); }
  std::string_view peek() const { return current_; }
  bool at_directive() const { return !at_end() && current_[0] == '.'; }
  bool at_number() const;

  std::string_view next();
  bool accept(std::string_view token) { return current_ == token && (advance(), true); }
  void expect(std::string_view token);
  std::string_view name();
  Number number();
  uint64_t count();  // a size or an alignment

  void skip_line();
  void skip_statement();
  std::string_view skip_braces();  // returns what lies between them

  [[noreturn]] void fail(std::string_view expected) const;

 private:
  void advance();
  void skip_blanks();
  bool skip_comment();
  void skip_string();

  std::string_view text_;
  std::string_view current_;
  size_t at_ = 0;
};

}  // namespace gpusim
