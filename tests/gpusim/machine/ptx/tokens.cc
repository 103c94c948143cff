#include "gpusim/machine/ptx/tokens.h"

#include <algorithm>
#include <bit>
#include <charconv>

namespace gpusim {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool starts_name(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$' || c == '%';
}

template <class T, class... Base>
bool read_whole(std::string_view text, T& value, Base... base) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base...);
  return error == std::errc() && end == text.data() + text.size();
}

std::optional<Number> read_number(std::string_view text) {
  Number number;
  const int prefix = text.size() > 2 && text[0] == '0' ? text[1] | 0x20 : 0;
  if (prefix == 'f' || prefix == 'd') {
    number.kind = prefix == 'f' ? Number::kFloat : Number::kDouble;
    if (text.size() != (prefix == 'f' ? 10 : 18) || !read_whole(text.substr(2), number.bits, 16)) return {};
    return number;
  }
  if (double value = 0; text.find('.') != std::string_view::npos) {
    if (!read_whole(text, value)) return {};
    return Number{Number::kDouble, std::bit_cast<uint64_t>(value)};
  }
  if (text.ends_with('U')) text.remove_suffix(1);
  const int base = prefix == 'x' ? 16 : prefix == 'b' ? 2 : text[0] == '0' ? 8 : 10;
  if (!read_whole(text.substr(base == 16 || base == 2 ? 2 : 0), number.bits, base)) return {};
  return number;
}

}  // namespace

bool Tokens::skip_comment() {
  if (text_[at_] != '/' || at_ + 1 == text_.size()) return false;
  if (text_[at_ + 1] == '/') {
    at_ = std::min(text_.find('\n', at_), text_.size());
    return true;
  }
  if (text_[at_ + 1] != '*') return false;
  const size_t end = text_.find("*/", at_ + 2);
  if (end == std::string_view::npos) throw Unreadable("a comment never ends");
  at_ = end + 2;
  return true;
}

void Tokens::skip_blanks() {
  while (at_ < text_.size()) {
    const char c = text_[at_];
    if (c == ' ' || c == '\t' || c == '\n' || c == '\r') {
      ++at_;
    } else if (!skip_comment()) {
      return;
    }
  }
}

void Tokens::skip_string() {
  const size_t end = text_.find('"', at_ + 1);
  if (end == std::string_view::npos) throw Unreadable("a string never ends");
  at_ = end + 1;
}

void Tokens::advance() {
  skip_blanks();
  const size_t begin = at_;
  if (at_ == text_.size()) {
    current_ = text_.substr(at_);
    return;
  }
  const char first = text_[at_];
  if (first == '"') {
    skip_string();
  } else if (++at_; first == '.' || starts_name(first) || is_digit(first)) {
    while (at_ < text_.size()) {
      const char c = text_[at_];
      if (starts_name(c) || is_digit(c) || (c == '.' && first != '.')) {
        ++at_;
      } else if (c == ':' && text_.substr(at_, 2) == "::") {
        at_ += 2;
      } else {
        break;
      }
    }
  }
  current_ = text_.substr(begin, at_ - begin);
}

bool Tokens::at_number() const { return !at_end() && (is_digit(current_[0]) || current_[0] == '-'); }

std::string_view Tokens::next() {
  if (at_end()) fail("more");
  const std::string_view token = current_;
  advance();
  return token;
}

void Tokens::expect(std::string_view token) {
  if (!accept(token)) fail(quoted(token));
}

std::string_view Tokens::name() {
  if (at_end() || !starts_name(current_[0])) fail("a name");
  return next();
}

Number Tokens::number() {
  const bool negative = accept("-");
  std::optional<Number> number = !at_end() && is_digit(current_[0]) ? read_number(current_) : std::nullopt;
  if (!number) fail("a number");
  advance();
  if (negative && number->kind == Number::kInteger) number->bits = -number->bits;
  if (negative && number->kind != Number::kInteger) number->bits ^= 1ULL << (number->kind == Number::kFloat ? 31 : 63);
  return *number;
}

uint64_t Tokens::count() {
  const Number value = number();
  if (value.kind != Number::kInteger || value.bits >= 1ULL << 31) throw Unreadable("a size is out of range");
  return value.bits;
}

void Tokens::skip_line() {
  at_ = std::min(text_.find('\n', static_cast<size_t>(current_.data() - text_.data())), text_.size());
  advance();
}

void Tokens::skip_statement() {
  while (next() != ";") {
  }
}

std::string_view Tokens::skip_braces() {
  if (current_ != "{") fail("`{`");
  const size_t begin = at_;
  for (size_t depth = 1; depth != 0;) {
    if (at_ == text_.size()) throw Unreadable("the text ends inside braces");
    const char c = text_[at_];
    if (c == '"') {
      skip_string();
    } else if (c != '/' || !skip_comment()) {
      depth += (c == '{') - (c == '}');
      ++at_;
    }
  }
  const std::string_view inside = text_.substr(begin, at_ - 1 - begin);
  advance();
  return inside;
}

void Tokens::fail(std::string_view expected) const {
  throw Unreadable("expected " + std::string(expected) + " but found " +
                   (at_end() ? "the end of the text" : quoted(current_.substr(0, 60))));
}

}  // namespace gpusim
