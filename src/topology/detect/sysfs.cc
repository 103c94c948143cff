#include "topology/detect/sysfs.h"

#include <dirent.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <climits>
#include <cstdio>
#include <cstring>
#include <memory>
#include <sstream>

#include "base/settings.h"

namespace sennit::topo {

bool is_machine_described() {
  // Launchers and administrators save the real machine's XML, and mark it so.
  const char* is_real = variable("HWLOC_THISSYSTEM");
  if (is_real != nullptr && std::atoi(is_real) != 0) return false;
  return variable("HWLOC_XMLFILE") != nullptr || variable("HWLOC_SYNTHETIC") != nullptr;
}

Sysfs::Sysfs() {
  if (const char* root = variable("HWLOC_FSROOT")) {
    char resolved[PATH_MAX];
    if (realpath(root, resolved) != nullptr) root_ = std::strcmp(resolved, "/") == 0 ? "" : resolved;
  } else if (!is_machine_described()) {
    root_ = "";
  }
}

bool Sysfs::has(const std::string& path) const { return root_ && access((*root_ + path).c_str(), F_OK) == 0; }

std::string Sysfs::first_page(const std::string& path) const {
  std::FILE* file = root_ ? std::fopen((*root_ + path).c_str(), "re") : nullptr;
  if (file == nullptr) return "";
  char page[4096];
  const size_t bytes = std::fread(page, 1, sizeof page, file);
  std::fclose(file);
  return {page, bytes};
}

std::string Sysfs::text(const std::string& path) const {
  const std::string page = first_page(path);
  return page.substr(0, page.find('\n'));
}

std::string Sysfs::cpu_info(const std::string& key) const {
  std::istringstream lines(first_page("/proc/cpuinfo"));
  for (std::string line; std::getline(lines, line);) {
    const size_t colon = line.find(": ");
    if (line.starts_with(key + '\t') && colon != std::string::npos) return line.substr(colon + 2);
  }
  return "";
}

// Unlike strtod, from_chars ignores the program's locale.
double Sysfs::number(const std::string& path, double otherwise) const {
  const std::string line = text(path);
  const bool is_hex = line.starts_with("0x");
  std::from_chars(line.data() + (is_hex ? 2 : 0), line.data() + line.size(), otherwise,
                  is_hex ? std::chars_format::hex : std::chars_format::fixed);
  return otherwise;
}

std::vector<std::string> Sysfs::list(const std::string& path) const {
  std::vector<std::string> names;
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(root_ ? opendir((*root_ + path).c_str()) : nullptr, closedir);
  while (const dirent* entry = folder ? readdir(folder.get()) : nullptr) {
    if (entry->d_name[0] != '.') names.emplace_back(entry->d_name);
  }
  std::sort(names.begin(), names.end(), [](auto& a, auto& b) { return strverscmp(a.c_str(), b.c_str()) < 0; });
  return names;
}

std::vector<std::string> Sysfs::way_to(const std::string& path) const {
  char resolved[PATH_MAX];
  if (!root_ || realpath((*root_ + path).c_str(), resolved) == nullptr) return {};
  const std::string whole = resolved;
  std::istringstream parts(whole.substr(whole.starts_with(*root_) ? root_->size() : 0));
  std::vector<std::string> way;
  for (std::string part; std::getline(parts, part, '/');) way.push_back(part);
  return way;
}

std::vector<int> numbers_in_list(const std::string& list) {
  constexpr int kMostCpus = 8192;
  std::vector<int> numbers;
  std::istringstream ranges(list);
  for (std::string range; std::getline(ranges, range, ',');) {
    int first = 0, last = 0;
    const int fields = std::sscanf(range.c_str(), "%5d-%5d", &first, &last);
    if (fields < 1 || first < 0) break;
    for (int number = first; number <= std::min(fields == 2 ? last : first, kMostCpus - 1); ++number) {
      numbers.push_back(number);
    }
  }
  return numbers;
}

}  // namespace sennit::topo
