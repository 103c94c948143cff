// Finding and ending this process's descendants. As a subreaper it keeps them all, whatever session they move to.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace sennit::command {

// Parents come before their children. Leaves out `spared` and all below them. Empty without a usable /proc.
std::vector<pid_t> descendants(const std::vector<pid_t>& spared = {});

// Returns when they are dead and reaped, but for any that this user may not kill.
void kill_descendants(const std::vector<pid_t>& spared = {});

// Exit statuses as a shell reports them.
constexpr int exit_status_of_signal(int signal) { return 128 + signal; }
int exit_status_of(int wait_status);

// "exited with status 3" or "was killed by signal 9 (Killed)".
std::string describe_end(int wait_status);

}  // namespace sennit::command
