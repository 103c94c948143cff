#include "values.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>

#include "failure.h"

namespace sennit::command {
namespace {

template <typename T>
struct Alias {
  std::string_view name;
  T value;
};

// nccl-tests' names.
constexpr Alias<Type> kTypeAliases[] = {
    {"half", Type::kFloat16},      {"float", Type::kFloat32}, {"double", Type::kFloat64}, {"f8e4m3", Type::kFloat8E4M3},
    {"f8e5m2", Type::kFloat8E5M2}, {"char", Type::kInt8},     {"int", Type::kInt32},
};
constexpr Alias<Op> kOpAliases[] = {{"mulsum", Op::kPremulSum}};

constexpr Type kTypes[] = {Type::kInt8,    Type::kUint8,    Type::kInt16,   Type::kUint16,     Type::kInt32,
                           Type::kUint32,  Type::kInt64,    Type::kUint64,  Type::kFloat8E4M3, Type::kFloat8E5M2,
                           Type::kFloat16, Type::kBfloat16, Type::kFloat32, Type::kFloat64};
constexpr Op kOps[] = {Op::kSum,       Op::kProd,   Op::kMax,   Op::kMin,   Op::kAvg,
                       Op::kPremulSum, Op::kBitAnd, Op::kBitOr, Op::kBitXor};
static_assert(std::size(kTypes) == kTypeCount && std::size(kOps) == kOpCount);

Failure bad_value(Flag flag, std::string_view wanted) {
  return usage_error("{} cannot be '{}'. Give {}.", flag.name, flag.text, wanted);
}

const char* name_of(const Collective& collective) { return collective.name; }

template <typename Range>
std::string join_names(const Range& values) {
  std::string names;
  for (const auto& value : values) names += fmt::format("{}{}", names.empty() ? "" : ", ", name_of(value));
  return names;
}

template <typename T>
std::vector<T> parse_list(Flag flag, std::span<const T> known, std::span<const Alias<T>> aliases) {
  if (flag.text == "all") return {known.begin(), known.end()};
  const auto find = [&](std::string_view name) {
    for (const T value : known) {
      if (name == name_of(value)) return value;
    }
    for (const Alias<T>& alias : aliases) {
      if (name == alias.name) return alias.value;
    }
    throw bad_value({flag.name, name}, "all, or any of " + join_names(known));
  };
  std::vector<T> values;
  for (size_t start = 0, end = 0; start <= flag.text.size(); start = end + 1) {
    end = std::min(flag.text.find(',', start), flag.text.size());
    const T value = find(flag.text.substr(start, end - start));
    if (std::count(values.begin(), values.end(), value) == 0) values.push_back(value);
  }
  return values;
}

// Takes a number that is not negative off the front of `text`.
template <typename T>
bool take_number(std::string_view& text, T& number) {
  if (text.empty() || !std::isdigit(static_cast<unsigned char>(text[0]))) return false;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  text.remove_prefix(end - text.data());
  return error == std::errc();
}

}  // namespace

size_t parse_whole_number(Flag flag, size_t least, size_t most, std::string_view remark) {
  std::string_view rest = flag.text;
  size_t number = 0;
  if (take_number(rest, number) && rest.empty() && number >= least && number <= most) return number;
  throw bad_value(flag, fmt::format("a whole number from {} to {}{}", least, most, remark));
}

size_t parse_bytes(Flag flag) {
  std::string upper(flag.text);
  for (char& c : upper) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  std::string_view rest = upper;
  double number = 0;
  const bool is_number = take_number(rest, number);
  const size_t prefix = rest.empty() ? std::string_view::npos : std::string_view("KMGT").find(rest[0]);
  if (prefix != std::string_view::npos) {
    number = std::ldexp(number, 10 * static_cast<int>(prefix + 1));
    rest.remove_prefix(rest.substr(1) == "IB" ? 2 : 1);
  }
  if (!is_number || !(rest.empty() || rest == "B")) throw bad_value(flag, "a size such as 4096, 4K, 64M or 1G");
  if (number >= 0x1p63) throw bad_value(flag, "a size that fits in memory");
  return static_cast<size_t>(number);
}

double parse_seconds(Flag flag) {
  std::string_view rest = flag.text;
  double seconds = 0;
  if (take_number(rest, seconds) && rest.empty() && seconds <= 86400) return seconds;
  throw bad_value(flag, "seconds, from 0 to 86400");
}

Device parse_device(Flag flag) {
  if (flag.text == "cuda") return Device::kCuda;
  if (flag.text == "host") return Device::kHost;
  throw bad_value(flag, "cuda or host");
}

Binding parse_binding(Flag flag) {
  if (flag.text == "core") return Binding::kCore;
  if (flag.text == "none") return Binding::kNone;
  if (flag.text == "auto") return Binding::kAuto;
  throw bad_value(flag, "core, none or auto");
}

const Collective* parse_collective(Flag flag) {
  if (const Collective* collective = find_collective(flag.text)) return collective;
  throw bad_value(flag, "one of " + collective_names());
}

std::vector<Type> parse_types(Flag flag) { return parse_list<Type>(flag, kTypes, kTypeAliases); }
std::vector<Op> parse_ops(Flag flag) { return parse_list<Op>(flag, kOps, kOpAliases); }

std::string collective_names() { return join_names(collectives()); }
std::string type_names() { return join_names(kTypes); }
std::string op_names() { return join_names(kOps); }

}  // namespace sennit::command
