#include "control/net/launcher_channel.h"

#include <dlfcn.h>
#include <fcntl.h>

#include <cstdlib>

#include "base/error.h"
#include "base/process.h"
#include "base/settings.h"
#include "base/wait.h"
#include "control/socket.h"
#include "control/vigilance.h"

#if __has_include(<pmix.h>)
#include <pmix.h>
#endif

namespace sennit::net {
namespace {

constexpr const char* kKey = "sennit-root";

[[noreturn]] void fail_in_channel(sennit_status status, const std::string& what) {
  fail(status,
       "{}. Check that every rank calls sennit_comm_init_env, or set {}=HOST:PORT to meet without the launcher.", what,
       kRootSetting.name);
}

template <class Close>
void close_at_exit(Close) {
  static const pid_t owner = getpid();
  std::atexit([] {
    if (getpid() == owner) Close()();
  });
}

// The text protocol of PMI, which MPICH's launcher and Slurm's pmi2 plug-in both serve.
class Pmi {
 public:
  static std::string broadcast(int rank, const std::string& text, double deadline) {
    // A copy, because the program's MPI may close its own.
    socket() = {fcntl(std::atoi(variable("PMI_FD")), F_DUPFD_CLOEXEC, 0), "use the launcher's PMI_FD"};
    request("cmd=init pmi_version=1 pmi_subversion=1", deadline);
    close_at_exit([] {
      const std::string_view farewell = "cmd=finalize\n";
      if (send_all(socket(), farewell.data(), farewell.size(), now_seconds() + 1)) read_line(now_seconds() + 1);
    });
    const std::string store = field(request("cmd=get_my_kvsname", deadline), "kvsname");
    if (rank == 0) request(fmt::format("cmd=put kvsname={} key={} value={}", store, kKey, text), deadline);
    request("cmd=barrier_in", deadline);
    return field(request(fmt::format("cmd=get kvsname={} key={}", store, kKey), deadline), "value");
  }

 private:
  static Descriptor& socket() { return per_process<Holder>().socket; }
  static std::string field(const std::string& line, const std::string& name) {
    const size_t at = line.find(" " + name + "=");
    if (at == std::string::npos) return "";
    const size_t start = at + name.size() + 2;
    return line.substr(start, line.find(' ', start) - start);
  }
  // Empty if none comes.
  static std::string read_line(double deadline) {
    constexpr size_t kLongestLine = 4096;
    std::string line;
    for (char letter = 0; line.size() < kLongestLine; line += letter) {
      if (!wait_readable(socket(), deadline) || !receive_all(socket(), &letter, 1, deadline)) break;
      if (letter == '\n') return line;
    }
    return "";
  }
  static std::string request(const std::string& command, double deadline) {
    const std::string line = command + "\n";
    std::string answer = send_all(socket(), line.data(), line.size(), deadline) ? read_line(deadline) : "";
    const std::string code = field(answer, "rc");
    if (!answer.empty() && (code.empty() || code == "0")) return answer;
    fail_in_channel(now_seconds() < deadline ? SENNIT_ERROR_SYSTEM : SENNIT_ERROR_TIMEOUT,
                    fmt::format("the launcher did not grant PMI's \"{}\"", command.substr(0, command.find(' '))));
  }

  struct Holder {
    Descriptor socket;
  };
};

#ifdef PMIx_H

void* pmix_library() {
  if (variable("PMIX_NAMESPACE") == nullptr) return nullptr;
  static void* const library = dlopen("libpmix.so.2", RTLD_NOW | RTLD_GLOBAL);  // its components need its symbols
  return library;
}

#define SENNIT_PMIX(function) reinterpret_cast<decltype(&(function))>(dlsym(pmix_library(), #function))

void check_pmix(pmix_status_t status, const char* step) {
  if (status == PMIX_SUCCESS || status == PMIX_OPERATION_SUCCEEDED) return;
  fail_in_channel(status == PMIX_ERR_TIMEOUT ? SENNIT_ERROR_TIMEOUT : SENNIT_ERROR_SYSTEM,
                  fmt::format("the launcher's PMIx could not {}: {}", step, SENNIT_PMIX(PMIx_Error_string)(status)));
}

// Its arguments and its callback outlast a timeout.
pmix_status_t await_fence(double deadline) {
  struct Fence {
    pmix_info_t collect{};
    std::atomic<pmix_status_t> status{1};
  };
  Fence& fence = per_process<Fence>();
  store_text(fence.collect.key, PMIX_COLLECT_DATA);
  fence.collect.value.type = PMIX_BOOL;
  fence.collect.value.data.flag = true;
  const auto end = [](pmix_status_t status, void*) { per_process<Fence>().status = status; };
  if (const pmix_status_t status = SENNIT_PMIX(PMIx_Fence_nb)(nullptr, 0, &fence.collect, 1, end, nullptr))
    return status;
  while (fence.status > 0 && now_seconds() < deadline) pause_for(500e-6);
  return fence.status > 0 ? PMIX_ERR_TIMEOUT : fence.status.load();
}

std::string broadcast_by_pmix(int rank, std::string text, double deadline) {
  pmix_proc_t process{};
  check_pmix(SENNIT_PMIX(PMIx_Init)(&process, nullptr, 0), "start");
  close_at_exit([] { SENNIT_PMIX(PMIx_Finalize)(nullptr, 0); });
  pmix_key_t key{};
  store_text(key, kKey);
  if (rank == 0) {
    pmix_value_t value{};
    value.type = PMIX_STRING;
    value.data.string = text.data();
    check_pmix(SENNIT_PMIX(PMIx_Put)(PMIX_GLOBAL, key, &value), "store the root's address");
    check_pmix(SENNIT_PMIX(PMIx_Commit)(), "publish the root's address");
  }
  check_pmix(await_fence(deadline), "gather all ranks");
  if (rank == 0) return text;
  process.rank = 0;
  pmix_value_t* value = nullptr;
  check_pmix(SENNIT_PMIX(PMIx_Get)(&process, key, nullptr, 0, &value), "fetch the root's address");
  if (value->type == PMIX_STRING) {
    text = value->data.string;
    std::free(value->data.string);
  }
  std::free(value);
  return text;
}

#else

void* pmix_library() { return nullptr; }
std::string broadcast_by_pmix(int, const std::string&, double) { return ""; }

#endif

}  // namespace

bool has_launcher_channel() { return variable("PMI_FD") != nullptr || pmix_library() != nullptr; }

std::string broadcast_through_launcher(int rank, const std::string& text, double timeout_seconds) {
  const double deadline = now_seconds() + timeout_seconds;
  // Open MPI inside a Slurm step may inherit a PMI_FD that is not its own.
  const bool by_pmi = variable("PMI_FD") != nullptr && (variable("OMPI_COMM_WORLD_RANK") == nullptr || !pmix_library());
  return by_pmi ? Pmi::broadcast(rank, text, deadline) : broadcast_by_pmix(rank, text, deadline);
}

}  // namespace sennit::net
