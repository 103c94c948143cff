// What Kubernetes would make of an indexed Job and its Service, by the rules in its documentation.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace sennit::test {

struct Pod {
  std::string hostname;
  std::string full_name;  // in DNS; empty if no headless Service publishes it
  std::vector<std::string> command;
  std::map<std::string, std::string> variables;
};

// Those that run at once, in the namespace "default". Each Secret holds `secret`. Throws on what it does not model.
std::vector<Pod> pods_of(const std::string& manifest_path, const std::string& secret);

}  // namespace sennit::test
