// Topology files for the tests.
#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <vector>

namespace sennit::test {

inline std::string fixture(const std::string& name) { return SENNIT_FIXTURES "/" + name; }
// Other people's data: `name` is as "nccl-xml/hgx-h200.xml".
inline std::string real_machine(const std::string& name) { return SENNIT_REAL_MACHINES "/" + name; }

// The rows of a tab-separated file, by the names in its first line.
inline std::vector<std::map<std::string, std::string>> read_rows(const std::string& path) {
  std::vector<std::map<std::string, std::string>> rows;
  std::ifstream file(path);
  std::string heading;
  std::getline(file, heading);
  for (std::string line; std::getline(file, line);) {
    std::istringstream names(heading), cells(line);
    auto& row = rows.emplace_back();
    for (std::string name; std::getline(names, name, '\t');) std::getline(cells, row[name], '\t');
  }
  return rows;
}

}  // namespace sennit::test

#define REQUIRE_REAL_MACHINES() \
  if (access(SENNIT_REAL_MACHINES, R_OK) != 0) GTEST_SKIP() << "other people's data is not at " SENNIT_REAL_MACHINES
