#include "gpusim/tests/process.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <thread>

#include "gpusim/tests/kernels.h"

namespace gpusim::test {
namespace {

void set_environment(const Environment& environment) {
  std::vector<std::string> inherited;
  for (char** entry = environ; *entry; ++entry) {
    const std::string text = *entry;
    if (text.starts_with("GPUSIM_") || text.starts_with("CUDA_")) inherited.push_back(text.substr(0, text.find('=')));
  }
  for (const std::string& name : inherited) unsetenv(name.c_str());
  for (const auto& [name, value] : environment) setenv(name.c_str(), value.c_str(), 1);
}

}  // namespace

Process::Process(const Environment& environment, const std::function<void()>& body)
    : errors_(memfd_create("errors", MFD_CLOEXEC)) {
  std::fflush(nullptr);
  id_ = fork();
  if (id_ != 0) return;
  alarm(60);
  const rlimit no_core = {0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  dup2(errors_, STDERR_FILENO);
  set_environment(environment);
  const auto& result = *testing::UnitTest::GetInstance()->current_test_info()->result();
  const int earlier_failures = result.total_part_count();
  body();
  std::exit(result.total_part_count() != earlier_failures);
}

Ending Process::wait() {
  Ending ending = {-1, ""};
  EXPECT_EQ(waitpid(id_, &ending.status, 0), id_);
  ending.errors.resize(lseek(errors_, 0, SEEK_END));
  EXPECT_EQ(pread(errors_, ending.errors.data(), ending.errors.size(), 0), std::ssize(ending.errors));
  close(errors_);
  return ending;
}

std::string simulate(const Environment& environment, const std::function<void()>& body) {
  const Ending ending = Process(environment, body).wait();
  EXPECT_EQ(ending.status, 0) << ending.errors;
  return ending.errors;
}

gpusim_counters counts() {
  gpusim_counters counters = {};
  const auto get = reinterpret_cast<gpusim_get_counters_function>(dlsym(RTLD_DEFAULT, "gpusim_get_counters"));
  EXPECT_NE(get, nullptr) << "the runtime that was loaded is not the simulator";
  if (get) get(&counters);
  return counters;
}

int* device_words(size_t count) {
  void* words = nullptr;
  EXPECT_OK(cudaMalloc(&words, count * sizeof(int)));
  cudaStream_t stream = new_stream();
  EXPECT_OK(cudaMemsetAsync(words, 0, count * sizeof(int), stream));
  EXPECT_OK(cudaStreamSynchronize(stream));
  EXPECT_OK(cudaStreamDestroy(stream));
  return static_cast<int*>(words);
}

int* pinned_word() {
  void* word = nullptr;
  EXPECT_OK(cudaHostAlloc(&word, sizeof(int), cudaHostAllocMapped));
  return new (word) int(0);
}

int read_word(const int* word) {
  int value = -1;
  EXPECT_OK(cudaMemcpy(&value, word, sizeof value, cudaMemcpyDefault));
  return value;
}

cudaStream_t new_stream(unsigned flags) {
  cudaStream_t stream = nullptr;
  EXPECT_OK(cudaStreamCreateWithFlags(&stream, flags));
  return stream;
}

cudaEvent_t new_event() {
  cudaEvent_t event = nullptr;
  EXPECT_OK(cudaEventCreate(&event));
  return event;
}

void linger() { usleep(20'000); }

Gate::Gate(cudaStream_t stream) : flag_(pinned_word()) { await_flag(flag_, stream); }

void Gate::open() { std::atomic_ref(*flag_).store(1); }

bool Gate::holds_up(const std::function<void()>& call) {
  std::thread opener([this] {
    linger();
    open();
  });
  call();
  const bool was_open = std::atomic_ref(*flag_).load() != 0;
  opener.join();
  return was_open;
}

}  // namespace gpusim::test
