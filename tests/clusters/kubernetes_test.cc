// The example Job's pods, as namespaces with a DNS server of their own. No Kubernetes runs.
#include <gmock/gmock.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <list>

#include "clusters/manifest.h"
#include "network/cluster.h"
#include "support/process.h"

namespace sennit::test {
namespace {

using testing::HasSubstr;

// A program on a host of the cluster, with its own name, environment and files in /etc. It ends with its owner.
class Container {
 public:
  Container(const Cluster& cluster, int host, const Pod& pod, const std::map<std::string, std::string>& etc)
      : pid_(fork_child([&] {
          prctl(PR_SET_PDEATHSIG, SIGKILL);
          dup2(output_.descriptor(), STDOUT_FILENO);
          dup2(output_.descriptor(), STDERR_FILENO);
          cluster.enter(host);
          isolate(pod.hostname, etc);
          clearenv();
          set_variables(pod.variables);
          setenv("PATH", COMMAND_FOLDER ":/usr/sbin:/sbin", 1);
          std::vector<char*> words(pod.command.size() + 1);
          for (size_t i = 0; i < pod.command.size(); ++i) words[i] = const_cast<char*>(pod.command[i].c_str());
          execvp(words[0], words.data());
          require(false, words[0]);
        })) {}
  Container(const Container&) = delete;
  ~Container() {
    if (pid_ != 0) kill(pid_, SIGKILL);
    succeeds();
  }

  // Waits for its end.
  bool succeeds() { return pid_ != 0 && exits_cleanly(std::exchange(pid_, 0)); }
  std::string output() const { return output_.text(); }
  void await(const std::string& text) const {
    for (int tries = 0; tries < 6000 && output().find(text) == std::string::npos; ++tries) usleep(10'000);
    ASSERT_THAT(output(), HasSubstr(text));
  }
  void rewrite_hosts(const std::string& text) const {
    std::ofstream("/proc/" + std::to_string(pid_) + "/root/run/hosts") << text;
    kill(pid_, SIGHUP);
  }

 private:
  static void require(bool has_worked, const char* what) {
    if (has_worked) return;
    std::perror(what);
    _exit(1);
  }
  // A fresh /run also hides the sockets of the machine's own resolvers.
  static void isolate(const std::string& hostname, const std::map<std::string, std::string>& etc) {
    require(unshare(CLONE_NEWNS | CLONE_NEWUTS) == 0, "unshare");
    require(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0, "make the mounts private");
    require(mount("tmpfs", "/run", "tmpfs", 0, nullptr) == 0, "mount /run");
    require(sethostname(hostname.data(), hostname.size()) == 0, "sethostname");
    for (const auto& [name, text] : etc) {
      const std::string own = "/run/" + name;
      std::ofstream(own) << text;
      // Where it is a link into /run, its target has just vanished.
      std::error_code no_link;
      const auto target = "/etc" / std::filesystem::read_symlink("/etc/" + name, no_link);
      if (!no_link && target.lexically_normal().string().starts_with("/run/")) {
        std::filesystem::create_directories(target.parent_path());
        std::ofstream(target) << text;
      }
      require(mount(own.c_str(), ("/etc/" + name).c_str(), nullptr, MS_BIND, nullptr) == 0, name.c_str());
    }
  }

  ScratchFile output_;
  pid_t pid_;
};

class Kubernetes : public testing::Test {
 protected:
  void SetUp() override {
    REQUIRE_NAMESPACES();
    pods = pods_of(MANIFEST, "a long random text");
    ASSERT_GE(pods.size(), 2);
    cluster_ = std::make_unique<Cluster>(dns_host() + 1);
  }

  int dns_host() const { return static_cast<int>(pods.size()); }

  // It answers every name itself, and has no server to ask.
  void start_dns() {
    const Pod server{"dns",
                     "",
                     {"dnsmasq", "--no-daemon", "--conf-file=/dev/null", "--no-resolv", "--local=/#/", "--log-queries"},
                     {}};
    dns = std::make_unique<Container>(*cluster_, dns_host(), server, std::map<std::string, std::string>{{"hosts", ""}});
    dns->await("read /etc/hosts");
  }
  void publish_rank_0_at(int host) const {
    dns->rewrite_hosts(Cluster::address(host) + " " + pods[0].full_name + "\n");
  }

  // With the files that the kubelet writes.
  Container& start(int index) {
    Pod pod = pods[index];
    pod.command.insert(pod.command.end(), {"--maxbytes", "1K", "--iters", "2"});
    pod.variables.insert({{"SENNIT_LOG", "info"}, {"SENNIT_TIMEOUT", "60"}});
    const std::map<std::string, std::string> etc = {
        {"hosts", "127.0.0.1 localhost\n" + Cluster::address(index) + " " + pod.full_name + " " + pod.hostname + "\n"},
        {"nsswitch.conf", "hosts: files dns\n"},
        {"resolv.conf",
         "search default.svc.cluster.local svc.cluster.local cluster.local\noptions ndots:5\nnameserver " +
             Cluster::address(dns_host()) + "\n"}};
    return started_.emplace_back(*cluster_, index, pod, etc);
  }
  void await_query_of(int index) const {
    dns->await("query[A] " + pods[0].full_name + " from " + Cluster::address(index));
  }

  void expect_success(const Container& rank_0) {
    for (Container& container : started_) EXPECT_TRUE(container.succeeds()) << container.output();
    EXPECT_THAT(rank_0.output(), HasSubstr("values : 0 OK"));
    EXPECT_THAT(rank_0.output(), HasSubstr(std::to_string(pods.size()) + " ranks"));
    // Either side may be the first to call.
    EXPECT_THAT(rank_0.output(), testing::ContainsRegex("reaches rank 1 by tcp [^)]*eth0 to 10\\."));
  }

  std::vector<Pod> pods;
  std::unique_ptr<Container> dns;

 private:
  std::unique_ptr<Cluster> cluster_;
  std::list<Container> started_;
};

TEST_F(Kubernetes, PodsWaitUntilTheNameOfRankZeroResolves) {
  start_dns();
  const Container& rank_0 = start(0);
  for (int index = 1; index < std::ssize(pods); ++index) start(index);
  for (int index = 0; index < std::ssize(pods); ++index) await_query_of(index);
  dns->await(pods[0].full_name + " is NXDOMAIN");
  publish_rank_0_at(0);
  expect_success(rank_0);
}

TEST_F(Kubernetes, PodsOutlastAnAbsentServerAndAnEarlierPodsAddress) {
  for (int index = 1; index < std::ssize(pods); ++index) start(index);
  linger();
  start_dns();
  publish_rank_0_at(dns_host());
  dns->await(pods[0].full_name + " is " + Cluster::address(dns_host()));
  const Container& rank_0 = start(0);
  publish_rank_0_at(0);
  expect_success(rank_0);
}

TEST_F(Kubernetes, ANameThatNeverResolvesIsReported) {
  start_dns();
  pods[1].variables["SENNIT_TIMEOUT"] = "0.5";
  Container& lonely = start(1);
  EXPECT_FALSE(lonely.succeeds());
  EXPECT_THAT(lonely.output(), HasSubstr(pods[1].variables["MASTER_ADDR"] + " (the name does not resolve)"));
}

TEST_F(Kubernetes, APodWithAnotherSecretIsRefused) {
  start_dns();
  publish_rank_0_at(0);
  start(0);
  pods[1] = pods_of(MANIFEST, "another text")[1];
  start(1).await("it has another secret");
}

}  // namespace
}  // namespace sennit::test
