// sennit_comm_init_env under each launcher's variables.
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstdlib>
#include <map>

#include "support/ints.h"
#include "support/launch.h"

namespace sennit::test {
namespace {

using Variables = std::map<std::string, std::string>;
using std::to_string;

// Replaces the whole environment, in case the tests themselves run under a launcher.
void adopt(const Variables& variables) {
  clearenv();
  for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
}

// Holds a loopback port, as torchrun's store does. That also makes the job's name unique on this machine.
class Job {
 public:
  Job() : socket_(socket(AF_INET, SOCK_STREAM, 0)) {
    sockaddr_in address = {.sin_family = AF_INET, .sin_port = 0, .sin_addr = {htonl(INADDR_LOOPBACK)}, .sin_zero = {}};
    socklen_t length = sizeof address;
    EXPECT_EQ(bind(socket_, reinterpret_cast<sockaddr*>(&address), length), 0);
    EXPECT_EQ(getsockname(socket_, reinterpret_cast<sockaddr*>(&address), &length), 0);
    port_ = to_string(ntohs(address.sin_port));
  }
  Job(const Job&) = delete;
  ~Job() { close(socket_); }

  Variables torchrun(int rank, int size) const {
    return {{"RANK", to_string(rank)},    {"WORLD_SIZE", to_string(size)}, {"LOCAL_WORLD_SIZE", to_string(size)},
            {"MASTER_ADDR", "127.0.0.1"}, {"MASTER_PORT", port_},          {"TORCHELASTIC_RUN_ID", "none"}};
  }
  Variables open_mpi(int rank, int size) const {
    return {{"OMPI_COMM_WORLD_RANK", to_string(rank)},
            {"OMPI_COMM_WORLD_SIZE", to_string(size)},
            {"OMPI_COMM_WORLD_LOCAL_SIZE", to_string(size)},
            {"OMPI_MCA_ess_base_jobid", port_},
            {"PMIX_NAMESPACE", port_}};
  }
  Variables mpich(int rank, int size) const {
    return {{"PMI_RANK", to_string(rank)},
            {"PMI_SIZE", to_string(size)},
            {"MPI_LOCALNRANKS", to_string(size)},
            {"PMI_PORT", port_}};
  }
  Variables slurm(int rank, int size) const {
    return {{"SLURM_PROCID", to_string(rank)},
            {"SLURM_NTASKS", to_string(size)},
            {"SLURM_STEP_NUM_TASKS", to_string(size)},
            {"SLURM_NNODES", "1"},
            {"SLURM_STEP_NUM_NODES", "1"},
            {"SLURM_JOB_ID", port_},
            {"SLURM_STEP_ID", "0"}};
  }

 private:
  int socket_;
  std::string port_;
};

Variables with(Variables base, const Variables& changes) {
  for (const auto& [name, value] : changes) base[name] = value;
  return base;
}

void expect_init_as(int rank, int size) {
  Comm comm;
  ASSERT_OK(sennit_comm_init_env(comm.out(), nullptr));
  EXPECT_EQ(comm.rank(), rank);
  EXPECT_EQ(comm.size(), size);
  EXPECT_TRUE(works(comm));
}

TEST(InitEnv, FormsCommunicatorsAgainAndAgainUnderEachLauncher) {
  for (const auto launcher : {&Job::torchrun, &Job::open_mpi, &Job::mpich, &Job::slurm}) {
    const Job job;
    run_processes(3, [&](Rank& rank) {
      adopt((job.*launcher)(rank.index, 3));
      for (int again = 0; again < 3; ++again) expect_init_as(rank.index, 3);
    });
  }
}

TEST(InitEnv, WithoutALauncherGivesOneRank) {
  run_alone([] {
    adopt({});
    expect_init_as(0, 1);
  });
}

TEST(InitEnv, BelievesTheInnermostLauncher) {
  const Job job;
  run_processes(2, [&](Rank& rank) {
    adopt(with(job.slurm(0, 1), job.open_mpi(rank.index, 2)));
    expect_init_as(rank.index, 2);
    adopt(with(with(job.slurm(0, 1), job.open_mpi(0, 1)), job.torchrun(1 - rank.index, 2)));
    expect_init_as(1 - rank.index, 2);
  });
}

TEST(InitEnv, KeepsJobsAndRestartsApart) {
  const Job jobs[2];
  run_processes(6, [&](Rank& rank) {
    const int pair = rank.index / 2;
    adopt(with(jobs[pair % 2].torchrun(rank.index % 2, 2), {{"TORCHELASTIC_RESTART_COUNT", to_string(pair / 2)}}));
    Comm comm;
    ASSERT_OK(sennit_comm_init_env(comm.out(), nullptr));
    Ints total = {rank.index};
    ASSERT_OK(sum(total, comm));
    EXPECT_EQ(total[0], 4 * pair + 1);
  });
}

void expect_refusal(const Variables& variables, sennit_status expected, std::string_view word) {
  run_alone([&] {
    adopt(variables);
    auto* comm = reinterpret_cast<sennit_comm>(1);
    const sennit_config config = config_with_timeout(5);
    EXPECT_TRUE(failed_with(sennit_comm_init_env(&comm, &config), expected, {word}));
    EXPECT_EQ(comm, nullptr);
  });
}

TEST(InitEnv, NamesAMalformedVariable) {
  const Job job;
  for (const char* value : {"one", "1x", "-1", "2", "99999999999"}) {
    SCOPED_TRACE(value);
    expect_refusal(with(job.torchrun(0, 2), {{"RANK", value}}), SENNIT_ERROR_INVALID_ARGUMENT, "RANK");
  }
  expect_refusal(job.torchrun(0, 0), SENNIT_ERROR_INVALID_ARGUMENT, "WORLD_SIZE");
  expect_refusal({{"RANK", "1"}}, SENNIT_ERROR_INVALID_ARGUMENT, "WORLD_SIZE");
  expect_refusal(with(job.open_mpi(0, 2), {{"OMPI_COMM_WORLD_SIZE", "2.5"}}), SENNIT_ERROR_INVALID_ARGUMENT,
                 "OMPI_COMM_WORLD_SIZE");
  expect_refusal(job.slurm(2, 2), SENNIT_ERROR_INVALID_ARGUMENT, "SLURM_PROCID");
}

TEST(InitEnv, AsksForARootWhereALauncherSpansMachinesAndNamesNone) {
  const Job job;
  expect_refusal(with(job.slurm(1, 4), {{"SLURM_NNODES", "2"}, {"SLURM_STEP_NUM_NODES", "2"}}),
                 SENNIT_ERROR_INVALID_ARGUMENT, "SENNIT_ROOT");
}

}  // namespace
}  // namespace sennit::test
