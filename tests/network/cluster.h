// Hosts that are network namespaces of the test's own, joined by veth pairs. Nothing in them can reach outside.
#pragma once

#include <gtest/gtest.h>

#include <map>
#include <string>
#include <vector>

#include "support/launch.h"

namespace sennit::test {

class Cluster {
 public:
  // Host h has the interface ethR on each rail R, with the address 10.R.0.(h+1).
  explicit Cluster(int hosts, int rails = 1);
  Cluster(const Cluster&) = delete;
  ~Cluster();

  static bool is_possible();
  static std::string address(int host, int rail = 0);
  // For `nsenter --net`.
  std::string path(int host) const;

  // In a rank's process, before it uses the library.
  void enter(int host) const;
  // A shell command that must succeed.
  void run(int host, const std::string& command) const;
  // Unplugs a host from the switch of rail 0 without a sign, or plugs it in again.
  void plug(int host, bool is_in) const;
  // Each rank is a process on the host that `hosts` gives it.
  void launch(const std::vector<int>& hosts, const RankBody& body) const;

 private:
  std::vector<int> namespaces_;  // the hosts', and then the switch's
  int owner_;
};

// By an interface of the caller's host.
uint64_t bytes_sent(const std::string& interface = "eth0");
void set_variables(const std::map<std::string, std::string>& variables);

}  // namespace sennit::test

#define REQUIRE_NAMESPACES()                                          \
  if (!sennit::test::Cluster::is_possible()) {                        \
    ASSERT_STRNE(std::getenv("CI"), "true") << "CI must run as root"; \
    GTEST_SKIP() << "making a network namespace needs root";          \
  }
