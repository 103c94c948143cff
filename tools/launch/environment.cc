#include "launch/environment.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include <cstdlib>

#include "base/descriptor.h"
#include "base/process.h"
#include "base/settings.h"
#include "failure.h"

namespace sennit::command {
namespace {

// The port is released again, because the program's own rendezvous, such as PyTorch's store, has to bind it.
int find_free_port() {
  const Descriptor probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "find a free port for MASTER_PORT");
  sockaddr_in address{};
  address.sin_family = AF_INET;
  socklen_t length = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (bind(probe.get(), generic, length) != 0 || getsockname(probe.get(), generic, &length) != 0) {
    throw system_failure("find a free port for MASTER_PORT");
  }
  return ntohs(address.sin_port);
}

void set(const char* name, const std::string& value) { setenv(name, value.c_str(), 1); }
void set(const char* name, int value) { set(name, std::to_string(value)); }
void set_default(const char* name, const char* value) { setenv(name, value, 0); }

}  // namespace

JobEnvironment::JobEnvironment(int ranks) : ranks_(ranks), port_(find_free_port()), run_id_(Token::random().hex()) {}

void JobEnvironment::enter(int rank) const {
  for (const char* name : {"RANK", "LOCAL_RANK", "ROLE_RANK"}) set(name, rank);
  for (const char* name : {"WORLD_SIZE", "LOCAL_WORLD_SIZE", "ROLE_WORLD_SIZE"}) set(name, ranks_);
  set("GROUP_RANK", 0);
  set("GROUP_WORLD_SIZE", 1);
  set("ROLE_NAME", "default");
  set("MASTER_ADDR", "127.0.0.1");
  set("MASTER_PORT", port_);
  set("TORCHELASTIC_RUN_ID", run_id_);
  set("TORCHELASTIC_RESTART_COUNT", 0);
  set("TORCHELASTIC_MAX_RESTARTS", 0);
  set("TORCHELASTIC_USE_AGENT_STORE", "False");  // nothing listens on the port, so PyTorch's rank 0 must
  set_default("TORCH_NCCL_ASYNC_ERROR_HANDLING", "1");
  if (ranks_ > 1) set_default("OMP_NUM_THREADS", "1");
}

std::optional<Placement> placement_from_environment() {
  // In the order of sennit_comm_init_env: the innermost launcher first.
  static constexpr struct {
    const char* rank;
    const char* size;
    bool failure_ends_job;
  } kLaunchers[] = {
      {"RANK", "WORLD_SIZE", true},
      {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", true},
      {"PMI_RANK", "PMI_SIZE", true},
      {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", false},
      {"SLURM_PROCID", "SLURM_NTASKS", false},
  };
  for (const auto& launcher : kLaunchers) {
    // A batch script has Slurm's variables too, but is no rank: only srun makes a step.
    if (std::string_view(launcher.rank) == "SLURM_PROCID" && !variable("SLURM_STEP_ID")) continue;
    const char* rank = variable(launcher.rank);
    const char* size = variable(launcher.size);
    if (rank && size) return Placement{launcher.size, std::atoi(rank), std::atoi(size), launcher.failure_ends_job};
  }
  return std::nullopt;
}

}  // namespace sennit::command
