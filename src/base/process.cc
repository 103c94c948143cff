#include "base/process.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <fstream>

#include "base/error.h"
#include "base/settings.h"

namespace sennit {

std::atomic<uint32_t> fork_generation{0};

namespace {

[[maybe_unused]] const int kForkHandler = pthread_atfork(nullptr, nullptr, [] { ++fork_generation; });

class AsynchronousSignalsBlocked {
 public:
  AsynchronousSignalsBlocked() {
    sigset_t blocked;
    sigfillset(&blocked);
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGSYS}) sigdelset(&blocked, fault);
    pthread_sigmask(SIG_SETMASK, &blocked, &before_);
  }
  ~AsynchronousSignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

std::string system_host_name() {
  char name[256] = {};
  return gethostname(name, sizeof name - 1) == 0 ? name : "unknown";
}

}  // namespace

Token Token::random() {
  Token token;
  while (getrandom(&token, sizeof token, 0) != sizeof token) {
    if (errno != EINTR) fail_system("get random bytes");
  }
  return token;
}

std::string Token::hex() const { return fmt::format("{:016x}{:016x}", high, low); }

// FNV-1a: unlike std::hash, the same in every build.
uint64_t hash_text(const std::string& text) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char letter : text) hash = (hash ^ letter) * 0x100000001b3;
  return hash;
}

std::string host_name() {
  const char* given = variable(kHostIdSetting.name);
  return given != nullptr ? given : system_host_name();
}

uint64_t kernel_id() {
  std::string boot;
  if (!std::getline(std::ifstream("/proc/sys/kernel/random/boot_id"), boot)) {
    if (errno == EMFILE || errno == ENFILE) fail_system("identify this machine");
    boot = system_host_name();
  }
  return hash_text(boot);
}

uint64_t socket_space_id() {
  struct stat network {};
  stat("/proc/thread-self/ns/net", &network);
  return hash_text(fmt::format("{} {}", kernel_id(), network.st_ino));
}

uint64_t machine_id() {
  const char* given = variable(kHostIdSetting.name);
  return hash_text(fmt::format("{} {}", socket_space_id(), given != nullptr ? given : ""));
}

// The loader's name for it may be a link, or relative to a folder that the program leaves later: so this runs at load.
static const char* own_file() {
  static char resolved[PATH_MAX];
  static const char* const file = []() -> const char* {
    Dl_info info{};
    if (dladdr(reinterpret_cast<void*>(&beside_library), &info) == 0) return "";
    return realpath(info.dli_fname, resolved) != nullptr ? resolved : info.dli_fname;
  }();
  return file;
}
[[gnu::constructor]] static void find_own_file() { own_file(); }

std::string beside_library(const std::string& file_name) {
  const std::string_view own = own_file();
  return std::string(own.substr(0, own.rfind('/') + 1)) + file_name;
}

const Token& process_token() {
  struct Identity {
    Token token = Token::random();
  };
  return per_process<Identity>().token;
}

std::thread start_thread(const char* name, std::function<void()> body) {
  const AsynchronousSignalsBlocked inherited;
  return std::thread([name, body = std::move(body)] {
    pthread_setname_np(pthread_self(), name);
    body();
  });
}

}  // namespace sennit
