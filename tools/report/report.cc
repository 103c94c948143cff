#include "report/report.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <fstream>

#include "failure.h"

namespace sennit::command {

std::string title_of(const Results& results) {
  const size_t ranks = results.processes.size();
  return fmt::format("{} on {} rank{}{}", results.options.collective->name, ranks, ranks == 1 ? "" : "s",
                     results.simulated() ? ", SIMULATED" : "");
}

std::string setting_of(const Results& results) {
  const char* place = results.simulated() ? "simulated GPUs, whose times say nothing of real ones"
                      : results.on_gpus() ? "real processes, GPU memory"
                                          : "real processes, host memory";
  return fmt::format("{}, {}", place, results.options.registered ? "registered windows" : "plain buffers");
}

std::string method_of(const BenchOptions& options) {
  if (options.graph_launches > 0) {
    return fmt::format("mean over {} launches of a graph of {} calls", options.graph_launches,
                       options.calls_in_graph());
  }
  if (options.fresh) return "median of single calls on fresh input";
  if (options.iterations) return fmt::format("mean of {} back-to-back calls", *options.iterations);
  return "median over batches of back-to-back calls";
}

std::string library_version() {
  const int version = sennit_version();
  return fmt::format("{}.{}.{}", version / 10000, version / 100 % 100, version % 100);
}

void require_writable(const std::string& path) {
  struct stat existing {};
  const bool exists = lstat(path.c_str(), &existing) == 0;
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_NONBLOCK | O_CLOEXEC | (exists ? 0 : O_EXCL), 0666);
  if (file < 0) throw usage_error("cannot write '{}': {}. Choose another path.", path, std::strerror(errno));
  close(file);
  if (!exists) unlink(path.c_str());
}

void write_file(const std::string& path, const std::string& text) {
  std::ofstream file(path);
  file << text;
  file.close();
  if (!file) throw system_failure(fmt::format("write '{}'", path));
}

}  // namespace sennit::command
