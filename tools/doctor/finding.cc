#include "doctor/finding.h"

#include <algorithm>

namespace sennit::command::doctor {

bool has_problem(const Findings& findings) {
  return std::ranges::count(findings, Level::kProblem, &Finding::level) > 0;
}

std::string encode(const Findings& findings) {
  std::string bytes;
  for (const Finding& one : findings) {
    bytes += static_cast<char>(one.level);
    for (const std::string* field : {&one.check, &one.text, &one.remedy})
      bytes.append(*field, 0, field->find('\0')).push_back('\0');
  }
  return bytes;
}

Findings decode(std::string_view bytes) {
  Findings findings;
  while (!bytes.empty()) {
    Finding& one = findings.emplace_back();
    one.level = std::min(static_cast<Level>(bytes[0]), Level::kProblem);
    bytes.remove_prefix(1);
    for (std::string* field : {&one.check, &one.text, &one.remedy}) {
      *field = bytes.substr(0, bytes.find('\0'));
      bytes.remove_prefix(std::min(field->size() + 1, bytes.size()));
    }
  }
  return findings;
}

void merge(Findings& all, const Findings& more, const std::string& host) {
  for (const Finding& one : more) {
    auto same = std::ranges::find_if(all, [&](const Finding& known) {
      return known.check == one.check && known.level == one.level && known.text == one.text &&
             known.remedy == one.remedy;
    });
    if (same == all.end()) {
      const auto last = std::ranges::find(all.rbegin(), all.rend(), one.check, &Finding::check);
      same = all.insert(last == all.rend() ? all.end() : last.base(), one);
    }
    if (!host.empty() && std::ranges::count(same->hosts, host) == 0) same->hosts.push_back(host);
  }
}

}  // namespace sennit::command::doctor
