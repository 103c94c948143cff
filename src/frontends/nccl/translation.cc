#include "translation.h"

#include <algorithm>
#include <cstdlib>
#include <set>

namespace sennit::nccl {
namespace {

using Text = std::optional<std::string>;

// Keeps empty fields.
std::vector<std::string> fields_of(const std::string& text, char separator) {
  std::vector<std::string> fields(1);
  for (const char letter : text) letter == separator ? void(fields.emplace_back()) : fields.back().push_back(letter);
  return fields;
}

std::string lower(std::string text) {
  for (char& letter : text) letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  return text;
}

bool take_prefix(std::string& text, char prefix) {
  if (!text.starts_with(prefix)) return false;
  text.erase(0, 1);
  return true;
}

// As NCCL reads it: in any of C's bases, and up to the first stray letter.
std::optional<long long> number_in(const std::string& text) {
  char* end = nullptr;
  const long long number = std::strtoll(text.c_str(), &end, 0);
  return end != text.c_str() ? std::optional(number) : std::nullopt;
}

// An empty result means Sennit's default, which NCCL spells as a negative number.
template <int most>
Text up_to(const std::string& text) {
  const auto number = number_in(text);
  if (!number || *number > most) return std::nullopt;
  return *number < 0 ? "" : std::to_string(*number);
}

// Scripts often ask for more than the 7 that the field holds.
Text retries(const std::string& text) { return number_in(text) > 7 ? "7" : up_to<7>(text); }

Text negated(const std::string& text) {
  const auto number = number_in(text);
  return number ? Text(*number == 0 ? "" : "0") : std::nullopt;
}

Text verbatim(const std::string& text) { return text; }

Text look_up(const std::string& text, const Variables& choices) {
  const auto choice = choices.find(lower(text));
  return choice != choices.end() ? Text(choice->second) : std::nullopt;
}

Text log_level(const std::string& text) {
  return look_up(
      text, {{"none", ""}, {"version", ""}, {"warn", ""}, {"info", "info"}, {"abort", "info"}, {"trace", "debug"}});
}

Text ip_version(const std::string& text) { return look_up(text, {{"af_inet", "4"}, {"af_inet6", "6"}}); }

// Of the distances, only "never" and "however far" have counterparts.
Text p2p_level(const std::string& text) {
  return look_up(text, {{"loc", "0"}, {"0", "0"}, {"sys", ""}, {"4", ""}, {"5", ""}});
}

Text gpu_direct(const std::string& text) {
  return look_up(text, {{"loc", "0"}, {"0", "0"}, {"sys", "1"}, {"4", "1"}, {"5", "1"}});
}

// From [^][=]name[:port[:rail[:plane]]],... to patterns for name:port.
Text verbs_devices(const std::string& text) {
  std::string rest = text;
  const bool excludes = take_prefix(rest, '^'), is_exact = take_prefix(rest, '=');
  std::string patterns;
  for (const std::string& entry : fields_of(rest, ',')) {
    const std::vector<std::string> fields = fields_of(entry, ':');
    if (fields[0].empty()) continue;
    const bool has_port = fields.size() > 1 && !fields[1].empty();
    patterns += (patterns.empty() ? "" : ",") + fields[0] + (is_exact ? ":" : "*:") + (has_port ? fields[1] : "*");
  }
  return patterns.empty() ? "" : (excludes ? "^=" : "=") + patterns;
}

// Sennit forces one choice on all collectives, or chooses freely. `choices` has all of NCCL's names, and "" for those
// that Sennit lacks. A list is honoured if it comes to one of Sennit's, or to all.
Text one_of(const std::string& text, const Variables& choices) {
  std::string list = lower(text);
  const bool excludes = take_prefix(list, '^');
  const std::vector<std::string> names = fields_of(list, ',');
  if (!std::ranges::all_of(names, [&](auto& name) { return choices.contains(name); })) return std::nullopt;
  std::set<std::string> all, allowed;
  for (const auto& [name, ours] : choices) {
    if (ours.empty()) continue;
    all.insert(ours);
    if ((std::ranges::count(names, name) != 0) != excludes) allowed.insert(ours);
  }
  if (allowed.empty()) return std::nullopt;
  return allowed == all ? "" : *allowed.begin();
}

Text algorithm(const std::string& text) {
  return one_of(text, {{"ring", "ring"},
                       {"tree", "tree"},
                       {"collnetchain", ""},
                       {"collnetdirect", ""},
                       {"nvls", ""},
                       {"nvlstree", ""},
                       {"pat", ""}});
}

Text protocol(const std::string& text) { return one_of(text, {{"ll", "packet"}, {"ll128", ""}, {"simple", "staged"}}); }

// Any name but NCCL's own two is a plug-in's.
Text network(const std::string& text) {
  return look_up(text, {{"socket", "tcp"}, {"ib", "verbs"}}).value_or("nccl_net");
}

Text without_verbs(const std::string& text) {
  const Text keeps = negated(text);
  return keeps == "0" ? "nccl_net,tcp" : keeps;
}

struct Rule {
  const char* variable;
  const char* setting;
  Text (*convert)(const std::string& text);
};

// Of two rules for one setting, the earlier wins.
constexpr Rule kRules[] = {{"NCCL_DEBUG", "SENNIT_LOG", log_level},
                           {"NCCL_DEBUG_FILE", "SENNIT_LOG_FILE", verbatim},
                           {"NCCL_SOCKET_IFNAME", "SENNIT_INTERFACES", verbatim},
                           {"NCCL_SOCKET_FAMILY", "SENNIT_IP_VERSION", ip_version},
                           {"NCCL_NET", "SENNIT_TRANSPORTS", network},
                           {"NCCL_IB_DISABLE", "SENNIT_TRANSPORTS", without_verbs},
                           {"NCCL_IB_HCA", "SENNIT_VERBS_DEVICES", verbs_devices},
                           {"NCCL_IB_GID_INDEX", "SENNIT_VERBS_GID_INDEX", up_to<255>},
                           {"NCCL_IB_TC", "SENNIT_VERBS_TRAFFIC_CLASS", up_to<255>},
                           {"NCCL_IB_SL", "SENNIT_VERBS_SERVICE_LEVEL", up_to<15>},
                           {"NCCL_IB_PKEY", "SENNIT_VERBS_PKEY_INDEX", up_to<65535>},
                           {"NCCL_IB_TIMEOUT", "SENNIT_VERBS_TIMEOUT", up_to<31>},
                           {"NCCL_IB_RETRY_CNT", "SENNIT_VERBS_RETRIES", retries},
                           {"NCCL_NET_GDR_LEVEL", "SENNIT_GPU_DIRECT", gpu_direct},
                           {"NCCL_P2P_DISABLE", "SENNIT_CUDA_P2P", negated},
                           {"NCCL_P2P_LEVEL", "SENNIT_CUDA_P2P", p2p_level},
                           {"NCCL_MAX_CTAS", "SENNIT_CUDA_BLOCKS", up_to<1024>},
                           {"NCCL_MAX_NCHANNELS", "SENNIT_CUDA_BLOCKS", up_to<1024>},
                           {"NCCL_ALGO", "SENNIT_ALGORITHM", algorithm},
                           {"NCCL_PROTO", "SENNIT_PROTOCOL", protocol},
                           {"NCCL_HOSTID", "SENNIT_HOST_ID", verbatim},
                           {"NCCL_CHECK_POINTERS", "SENNIT_CHECK_POINTERS", up_to<1>},
                           {"NCCL_GRAPH_MIXING_SUPPORT", "SENNIT_CUDA_GRAPH_MIXING", up_to<1>}};

}  // namespace

Translation translate(const Variables& variables) {
  Translation result;
  Variables unused = variables;
  for (const Rule& rule : kRules) {
    const auto given = variables.find(rule.variable);
    const Text value = given != variables.end() ? rule.convert(given->second) : std::nullopt;
    if (!value) continue;
    if (!value->empty()) result.settings.emplace(rule.setting, *value);
    unused.erase(rule.variable);
  }
  if (const auto debug = variables.find("NCCL_DEBUG"); debug != variables.end()) {
    result.prints_version = log_level(debug->second) && lower(debug->second) != "none";
  }
  if (const auto given = variables.find("NCCL_COMM_BLOCKING"); given != variables.end()) {
    if (const auto number = number_in(given->second); number >= 0 && number <= 1) {
      result.blocking = number == 1;
      unused.erase(given->first);
    }
  }
  for (const auto& [name, value] : unused) result.ignored.push_back(name);
  return result;
}

void add_assignments(const std::string& text, Variables& variables) {
  const auto trimmed = [](const std::string& part) {
    const size_t first = part.find_first_not_of(" \t\r");
    return first == std::string::npos ? "" : part.substr(first, part.find_last_not_of(" \t\r") + 1 - first);
  };
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  for (const std::string& line :
       fields_of(text.substr(text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0), '\n')) {
    const size_t equals = line.find('=');
    if (equals == std::string::npos) continue;
    const std::string name = trimmed(line.substr(0, equals)), value = trimmed(line.substr(equals + 1));
    if (name.starts_with("NCCL_") && !value.empty()) variables.emplace(name, value);
  }
}

}  // namespace sennit::nccl
