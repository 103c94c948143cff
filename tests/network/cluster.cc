#include "network/cluster.h"

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include <fstream>
#include <sstream>

#include "support/process.h"

namespace sennit::test {
namespace {

using std::to_string;

int make_namespace() {
  const int home = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);
  if (unshare(CLONE_NEWNET) != 0) throw std::runtime_error("could not make a network namespace");
  const int made = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);
  if (setns(home, CLONE_NEWNET) != 0) std::abort();
  close(home);
  return made;
}

std::string batch(const std::string& lines) { return "ip -batch - <<END\n" + lines + "END"; }

}  // namespace

Cluster::Cluster(int hosts, int rails) : owner_(getpid()) {
  for (int i = 0; i <= hosts; ++i) namespaces_.push_back(make_namespace());
  std::ostringstream wiring;
  for (int rail = 0; rail < rails; ++rail) {
    wiring << "link add name rail" << rail << " up type bridge\n";
    for (int host = 0; host < hosts; ++host) {
      wiring << "link add name r" << rail << "h" << host << " master rail" << rail << " up type veth peer name eth"
             << rail << " netns " << path(host) << "\n";
    }
  }
  run(hosts, batch(wiring.str()));
  for (int host = 0; host < hosts; ++host) {
    std::ostringstream setup;
    setup << "link set lo up\n";
    for (int rail = 0; rail < rails; ++rail) {
      setup << "addr add " << address(host, rail) << "/24 dev eth" << rail << "\nlink set eth" << rail << " up\n";
    }
    run(host, batch(setup.str()));
  }
  // The kernel puts off noting a carrier for up to a second, unless it is asked.
  for (int host = 0; host <= hosts; ++host) {
    run(host,
        "for i in $(seq 300); do ip link | grep -qE 'eth.*state (DOWN|LOWER)|r.h.*state (DOWN|LOWER)' || break; sleep "
        "0.01; done");
  }
}

Cluster::~Cluster() {
  for (const int descriptor : namespaces_) close(descriptor);
}

bool Cluster::is_possible() { return geteuid() == 0; }

std::string Cluster::address(int host, int rail) { return "10." + to_string(rail) + ".0." + to_string(host + 1); }

std::string Cluster::path(int host) const {
  return "/proc/" + to_string(owner_) + "/fd/" + to_string(namespaces_.at(host));
}

void Cluster::enter(int host) const {
  if (setns(namespaces_.at(host), CLONE_NEWNET) != 0) throw std::runtime_error("could not enter a network namespace");
  setenv("SENNIT_HOST_ID", ("host" + to_string(host)).c_str(), 1);
}

void Cluster::run(int host, const std::string& command) const {
  const pid_t child = fork_child([&] {
    if (setns(namespaces_.at(host), CLONE_NEWNET) == 0)
      execl("/bin/sh", "sh", "-ec", ("PATH=$PATH:/usr/sbin:/sbin\n" + command).c_str(), nullptr);
    _exit(1);
  });
  EXPECT_TRUE(exits_cleanly(child)) << command;
}

void Cluster::plug(int host, bool is_in) const {
  run(static_cast<int>(namespaces_.size()) - 1,
      "ip link set r0h" + to_string(host) + (is_in ? " master rail0" : " nomaster"));
  for (int any = 0; is_in && any + 1 < std::ssize(namespaces_); ++any) run(any, "ip neigh flush all");
}

void Cluster::launch(const std::vector<int>& hosts, const RankBody& body) const {
  run_processes(static_cast<int>(hosts.size()), [&](Rank& rank) {
    enter(hosts[rank.index]);
    body(rank);
  });
}

uint64_t bytes_sent(const std::string& interface) {
  std::ifstream table("/proc/self/net/dev");
  for (std::string word; table >> word;) {
    if (word != interface + ":") continue;
    uint64_t field = 0;
    for (int column = 0; column < 9; ++column) table >> field;
    return field;
  }
  throw std::runtime_error("there is no interface " + interface);
}

void set_variables(const std::map<std::string, std::string>& variables) {
  for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
}

}  // namespace sennit::test
