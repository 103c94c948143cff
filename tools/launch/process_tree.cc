#include "launch/process_tree.h"

#include <dirent.h>
#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <fstream>
#include <map>
#include <memory>
#include <sstream>

namespace sennit::command {
namespace {

// A /proc of another pid namespace would name unrelated processes.
bool proc_is_ours() {
  pid_t self = 0;
  return std::ifstream("/proc/self/stat") >> self && self == getpid();
}

// 0 if the process is gone.
pid_t parent_of(pid_t process) {
  std::string stat;
  std::getline(std::ifstream(fmt::format("/proc/{}/stat", process)), stat, '\0');
  // The format is "pid (name) state parent ...", and the name may hold anything.
  std::istringstream fields(stat.substr(stat.rfind(')') + 1));
  char state = 0;
  pid_t parent = 0;
  fields >> state >> parent;
  return parent;
}

std::multimap<pid_t, pid_t> children_by_parent() {
  std::multimap<pid_t, pid_t> children;
  const auto close = [](DIR* directory) { closedir(directory); };
  const std::unique_ptr<DIR, decltype(close)> proc(opendir("/proc"), close);
  if (!proc || !proc_is_ours()) return children;
  while (const dirent* entry = readdir(proc.get())) {
    if (const pid_t process = std::atoi(entry->d_name); process > 0) children.emplace(parent_of(process), process);
  }
  return children;
}

}  // namespace

std::vector<pid_t> descendants(const std::vector<pid_t>& spared) {
  std::multimap<pid_t, pid_t> children = children_by_parent();
  std::vector<pid_t> found{getpid()};
  for (size_t i = 0; i < found.size(); ++i) {
    while (const auto child = children.extract(found[i])) {
      if (std::count(spared.begin(), spared.end(), child.mapped()) == 0) found.push_back(child.mapped());
    }
  }
  found.erase(found.begin());
  return found;
}

void kill_descendants(const std::vector<pid_t>& spared) {
  // A process may fork between a scan and its death, so scan until nothing is found.
  for (bool found = true; found;) {
    found = false;
    for (const pid_t process : descendants(spared)) found |= kill(process, SIGKILL) == 0;
    if (found) usleep(2000);
    while (waitpid(-1, nullptr, WNOHANG) > 0) found = true;
  }
}

int exit_status_of(int wait_status) {
  return WIFSIGNALED(wait_status) ? exit_status_of_signal(WTERMSIG(wait_status)) : WEXITSTATUS(wait_status);
}

std::string describe_end(int wait_status) {
  if (!WIFSIGNALED(wait_status)) return fmt::format("exited with status {}", WEXITSTATUS(wait_status));
  return fmt::format("was killed by signal {} ({})", WTERMSIG(wait_status), strsignal(WTERMSIG(wait_status)));
}

}  // namespace sennit::command
