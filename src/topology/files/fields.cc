#include "topology/files/fields.h"

#include <algorithm>
#include <charconv>

#include "base/text.h"
#include "topology/files/bounds.h"

namespace sennit::topo {
namespace {

// The length of the character that begins the text, or 0 if it is a control character or is not UTF-8.
size_t printable_length(std::string_view text) {
  const auto byte = [&](size_t at) { return at < text.size() ? static_cast<uint8_t>(text[at]) : 0U; };
  const unsigned lead = byte(0);
  if (lead < 0x7f) return lead >= 0x20 ? 1 : 0;
  if (lead < 0xc2 || lead > 0xf4) return 0;
  const size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  unsigned code = lead & (0x7fU >> length);
  for (size_t at = 1; at < length; ++at) {
    if ((byte(at) & 0xc0) != 0x80) return 0;
    code = code << 6 | (byte(at) & 0x3f);
  }
  constexpr unsigned kLeast[] = {0xa0, 0x800, 0x10000};
  return code >= kLeast[length - 2] && code < 0xffffe && (code >> 11) != 0x1b && (code | 1) != 0xffff ? length : 0;
}

}  // namespace

std::string_view take_word(std::string_view& text, std::string_view separators) {
  text.remove_prefix(std::min(text.find_first_not_of(separators), text.size()));
  const std::string_view word = text.substr(0, text.find_first_of(separators));
  text.remove_prefix(word.size());
  return word;
}

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> prefixes) {
  return std::any_of(prefixes.begin(), prefixes.end(), [&](auto prefix) { return text.starts_with(prefix); });
}

std::optional<int64_t> parse_integer(std::string_view text, int base) {
  if (starts_with_any(text, {"0x", "0X"})) {
    text.remove_prefix(2);
    base = 16;
  }
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

int number_after(std::string_view prefix, std::string_view text) {
  const int64_t number = text.starts_with(prefix) ? parse_integer(text.substr(prefix.size())).value_or(-1) : -1;
  return number >= 0 && number <= kMostGpuIndex ? static_cast<int>(number) : -1;
}

double leading_number(std::string_view text) {
  double value = 0;
  if (!text.empty() && text[0] >= '0' && text[0] <= '9') std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

std::string canonical_bus_id(std::string_view text) {
  constexpr int64_t kMost[] = {0xffffffff, 0xff, 0xff, 0xf};
  int64_t parts[] = {0, 0, 0, 0};
  for (int part = std::count(text.begin(), text.end(), ':') == 1 ? 1 : 0; part < 4; ++part) {
    parts[part] = parse_integer(take_word(text, ":. "), 16).value_or(-1);
    if (parts[part] < 0 || parts[part] > kMost[part]) return "";
  }
  if (!take_word(text).empty()) return "";
  return fmt::format("{:04x}:{:02x}:{:02x}.{:x}", parts[0], parts[1], parts[2], parts[3]);
}

std::optional<std::vector<int>> parse_mask(std::string_view text) {
  std::vector<int> bits;
  for (int64_t base = 0; !text.empty(); base += 32) {
    const size_t comma = text.rfind(',');
    const std::string_view word = text.substr(comma + 1);
    text = text.substr(0, comma == std::string_view::npos ? 0 : comma);
    if (word.empty() || word == "0xf...f") continue;  // hwloc's zero, and its "all the rest"
    const int64_t value = parse_integer(word, 16).value_or(-1);
    if (value < 0 || value > 0xffffffff || (value != 0 && base >= kMostCpus)) return std::nullopt;
    for (int bit = 0; value >> bit != 0; ++bit) {
      if ((value >> bit & 1) != 0) bits.push_back(static_cast<int>(base) + bit);
    }
  }
  return bits;
}

std::string to_cpu_list(const std::vector<int>& cpus) {
  std::string text;
  for (size_t at = 0; at < cpus.size(); ++at) {
    const bool continues = at > 0 && cpus[at - 1] + 1 == cpus[at];
    if (continues && at + 1 < cpus.size() && cpus[at] + 1 == cpus[at + 1]) continue;
    if (at > 0) text += continues ? '-' : ',';
    text += std::to_string(cpus[at]);
  }
  return text;
}

bool is_cpu_list(std::string_view text) {
  if (text.find_first_not_of("0123456789,-") != std::string_view::npos) return false;
  if (text.starts_with(',') || text.ends_with(',') || text.find(",,") != std::string_view::npos) return false;
  for (int64_t listed = 0; !text.empty();) {
    const std::string_view range = take_word(text, ",");
    const size_t dash = range.find('-');
    const int64_t first = parse_integer(range.substr(0, dash)).value_or(-1);
    const int64_t last = parse_integer(range.substr(dash + 1)).value_or(-1);
    if (first < 0 || last < first || last >= kMostCpus) return false;
    listed += last - first + 1;
    if (listed > kMostCpus) return false;
  }
  return true;
}

std::string nccl_arch(std::string_view uname) {
  return uname == "aarch64" ? "arm64" : uname.starts_with("ppc64") ? "ppc64" : printable(uname);
}

std::string printable(std::string_view text, size_t most_bytes) {
  std::string result;
  while (!text.empty()) {
    const size_t length = printable_length(text);
    const std::string_view character = length > 0 ? text.substr(0, length) : "?";
    if (result.size() + character.size() > most_bytes) break;
    result += character;
    text.remove_prefix(character.size());
  }
  return result;
}

}  // namespace sennit::topo
