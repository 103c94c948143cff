#include "environment.h"

#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <fstream>

#include "errors.h"

namespace sennit::nccl {
namespace {

void add_file(const std::string& path, Variables& variables) {
  std::string text;
  std::getline(std::ifstream(path), text, '\0');
  add_assignments(text, variables);
}

Variables read_variables() {
  Variables variables;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) add_assignments(*entry, variables);
  // Sennit reads the first two itself, though only from the environment. Container images set the last.
  Variables elsewhere;
  for (const char* name : {"NCCL_TOPO_FILE", "NCCL_NET_PLUGIN", "NCCL_CONF_FILE", "NCCL_VERSION"}) {
    if (variables.contains(name)) elsewhere.emplace(name, variables[name]);
  }
  if (elsewhere.contains("NCCL_CONF_FILE")) {
    add_file(elsewhere["NCCL_CONF_FILE"], variables);
  } else if (const char* home = std::getenv("HOME")) {
    add_file(home + std::string("/.nccl.conf"), variables);
  }
  add_file("/etc/nccl.conf", variables);
  for (const auto& [name, value] : elsewhere) variables.erase(name);
  return variables;
}

}  // namespace

const Translation& adopt_environment() {
  // Never freed: exit handlers may make calls.
  static const Translation* const adopted = [] {
    Translation translation = translate(read_variables());
    for (const auto& [name, value] : translation.settings) check(sennit_preset(name.c_str(), value.c_str()));
    return new Translation(std::move(translation));
  }();
  return *adopted;
}

void adopt_log_variables() {
  adopt_environment();
  Variables settings = translate(read_variables()).settings;
  for (const char* name : {"SENNIT_LOG", "SENNIT_LOG_FILE"}) check(sennit_preset(name, settings[name].c_str()));
}

void announce_environment(int rank) {
  static std::atomic<bool> has_announced{false}, has_announced_as_rank_0{false};
  const Translation& translation = adopt_environment();
  // Rank 0 says more than others, and need not be the first of its process.
  const bool is_first = !has_announced.exchange(true);
  if (rank == 0 ? has_announced_as_rank_0.exchange(true) : !is_first) return;
  const auto dotted = [](int code) {
    return text_of(code / 10000) + "." + text_of(code / 100 % 100) + "." + text_of(code % 100);
  };
  if (translation.prints_version && rank == 0) {
    std::printf("NCCL version %s+sennit%s\n", dotted(kVersion).c_str(), dotted(sennit_version()).c_str());
    std::fflush(stdout);
  }
  for (const auto& [name, value] : translation.settings) {
    const char* own = std::getenv(name.c_str());
    const bool is_overridden = own != nullptr && *own != '\0';
    std::string line = "the NCCL_ variables come to " + name;
    line.append("=").append(value).append(is_overridden ? ", which the environment overrides" : "");
    sennit_log(SENNIT_LOG_INFO, line.c_str());
  }
  std::string ignored;
  for (const std::string& name : translation.ignored) ignored += (ignored.empty() ? "" : ", ") + name;
  if (ignored.empty()) return;
  sennit_log(rank == 0 ? SENNIT_LOG_WARN : SENNIT_LOG_INFO,
             ("ignored, since Sennit has nothing like the variable or its value: " + ignored).c_str());
}

}  // namespace sennit::nccl
