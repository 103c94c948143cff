#include "control/launcher.h"

#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <climits>
#include <cstring>

#include "base/error.h"
#include "base/log.h"
#include "base/settings.h"
#include "control/net/launched.h"
#include "control/net/launcher_channel.h"

namespace sennit {
namespace {

struct Launcher {
  const char* rank;
  const char* size;
  const char* local_size;
  const char* machines;
  // Together these tell the job from others on the machine.
  std::array<const char*, 4> job;
};

// Innermost first: torchrun runs under mpirun or srun, and mpirun inside a Slurm job. srun may set the PMI variables
// too. Slurm counts only inside a step, since a batch script is one process.
constexpr Launcher kTorchrun{"RANK",
                             "WORLD_SIZE",
                             "LOCAL_WORLD_SIZE",
                             nullptr,
                             {"MASTER_ADDR", "MASTER_PORT", "TORCHELASTIC_RUN_ID", "TORCHELASTIC_RESTART_COUNT"}};
constexpr Launcher kOpenMpi{
    "OMPI_COMM_WORLD_RANK",
    "OMPI_COMM_WORLD_SIZE",
    "OMPI_COMM_WORLD_LOCAL_SIZE",
    nullptr,
    {"PMIX_NAMESPACE", "PMIX_SERVER_TMPDIR", "OMPI_MCA_ess_base_jobid", "OMPI_MCA_orte_precondition_transports"}};
constexpr Launcher kHydra{"PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS", nullptr, {"PMI_PORT"}};
constexpr Launcher kSlurm{
    "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", nullptr, "SLURM_STEP_NUM_NODES", {"SLURM_JOB_ID", "SLURM_STEP_ID"}};

const Launcher* find_launcher() {
  if (variable(kTorchrun.rank) != nullptr || variable(kTorchrun.size) != nullptr) return &kTorchrun;
  if (variable(kOpenMpi.rank) != nullptr) return &kOpenMpi;
  const bool in_step = variable(kSlurm.rank) != nullptr && variable("SLURM_STEP_ID") != nullptr;
  if (variable(kHydra.rank) != nullptr && (!in_step || variable(kHydra.local_size) != nullptr)) return &kHydra;
  return in_step ? &kSlurm : nullptr;
}

int read_number(const char* name, int lowest, int highest) {
  const char* text = variable(name);
  if (text == nullptr) {
    fail(SENNIT_ERROR_INVALID_ARGUMENT, "{} is not set, though the launcher's other variables are. Set it too.", name);
  }
  int number = 0;
  const char* end = text + std::strlen(text);
  const auto parsed = std::from_chars(text, end, number);
  if (parsed.ec != std::errc() || parsed.ptr != end || number < lowest || number > highest) {
    fail(SENNIT_ERROR_INVALID_ARGUMENT, "{}=\"{}\" is not valid. Give a whole number from {} to {}.", name, text,
         lowest, highest);
  }
  return number;
}

// Empty where the launcher does not tell.
std::optional<bool> spans_machines(const Launcher& launcher, int size) {
  const auto differs = [](const char* name, int on_one_machine) -> std::optional<bool> {
    if (name == nullptr || variable(name) == nullptr) return std::nullopt;
    return read_number(name, 1, INT_MAX) != on_one_machine;
  };
  const std::optional<bool> told =
      launcher.machines != nullptr ? differs(launcher.machines, 1) : differs(launcher.local_size, size);
  // Such ranks may be in network namespaces that the launcher knows nothing of.
  return told == false && variable(kHostIdSetting.name) != nullptr ? std::nullopt : told;
}

// What is the same for a job's ranks on all machines. torchrun's agents may count restarts differently.
std::string name_across_machines(const Launcher& launcher) {
  std::string name = launcher.rank;
  for (const char* part : {"MASTER_PORT", "TORCHELASTIC_RUN_ID", "PMIX_NAMESPACE", "SLURM_JOB_ID", "SLURM_STEP_ID"}) {
    const auto is_part = [&](const char* own) { return own != nullptr && std::strcmp(own, part) == 0; };
    if (variable(part) != nullptr && std::ranges::any_of(launcher.job, is_part))
      name += fmt::format(" {}", variable(part));
  }
  return name;
}

// Slurm sorts the list whatever the layout, so the other ranks can only guess. Rank 0 knows when they are wrong.
std::string node_of_rank_0(const char* step_nodes, int rank) {
  std::string first = net::first_host_of(step_nodes);
  if (const char* own = variable("SLURMD_NODENAME"); rank == 0 && own != nullptr && first != own) {
    fail(
        SENNIT_ERROR_INVALID_USAGE,
        "rank 0 is on {}, but the others look for it on the step's first node, {}. Start the job with srun --mpi=pmi2, "
        "or set {}={}:PORT on every rank.",
        own, first, kRootSetting.name, own);
  }
  return first;
}

std::optional<net::Rendezvous> find_rendezvous(const Launcher& launcher, int rank, int size, double timeout_seconds) {
  const std::string name = name_across_machines(launcher);
  if (const char* root = variable(kRootSetting.name)) return net::rendezvous_as_set(root, name);
  const std::optional<bool> spans = spans_machines(launcher, size);
  if (spans == false) return std::nullopt;
  const bool is_certain = spans == true;
  const char* master = variable("MASTER_ADDR");
  if (&launcher != &kTorchrun && net::has_launcher_channel() &&
      (is_certain || variable(kHostIdSetting.name) != nullptr)) {
    return net::rendezvous_through_launcher(rank, timeout_seconds);
  }
  if (&launcher == &kTorchrun && master != nullptr) {
    const bool is_loopback = std::string_view(master) == "localhost" || std::string_view(master).starts_with("127.");
    return is_loopback && !is_certain ? std::nullopt : std::optional(net::rendezvous_on(master, name, is_certain));
  }
  if (const char* nodes = variable("SLURM_STEP_NODELIST"); nodes != nullptr && &launcher == &kSlurm && is_certain) {
    return net::rendezvous_on(node_of_rank_0(nodes, rank), name, true);
  }
  if (!is_certain) return std::nullopt;
  fail(SENNIT_ERROR_INVALID_ARGUMENT,
       "the job spans machines, and its launcher does not tell where rank 0 is. Set {}=HOST:PORT on every rank.",
       kRootSetting.name);
}

// Hydra names no job, but one process of its own holds the far end of every local rank's PMI socket.
int pmi_server_pid() {
  ucred credentials{};
  socklen_t length = sizeof credentials;
  if (variable("PMI_FD") == nullptr) return 0;
  getsockopt(read_number("PMI_FD", 0, INT_MAX), SOL_SOCKET, SO_PEERCRED, &credentials, &length);
  return credentials.pid;
}

}  // namespace

Invitation invitation_from_launcher(double timeout_seconds) {
  const Launcher* launcher = find_launcher();
  if (launcher == nullptr) {
    log(LogLevel::kInfo, "no launcher's variables are set, so this process is the only rank.");
    return {Ticket::random()};
  }
  const int size = read_number(launcher->size, 1, INT_MAX);
  const int rank = read_number(launcher->rank, 0, size - 1);
  if (size == 1) return {Ticket::random()};

  std::string job = fmt::format("{} {} {}", geteuid(), launcher->rank, launcher == &kHydra ? pmi_server_pid() : 0);
  for (const char* name : launcher->job) {
    if (name != nullptr && variable(name) != nullptr) job += fmt::format(" {}={}", name, variable(name));
  }
  // There is no secret to be had here: only the check of the peer's user id guards the meeting.
  return {{{hash_text(job), hash_text(job + job)}, {}},
          rank,
          size,
          true,
          find_rendezvous(*launcher, rank, size, timeout_seconds)};
}

}  // namespace sennit
