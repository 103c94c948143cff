#include "tune/table_output.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <climits>
#include <cstdlib>

#include "base/descriptor.h"
#include "failure.h"
#include "report/report.h"

namespace sennit::command {
namespace {

// So that a symbolic link stays one.
std::string table_target(const std::string& path) {
  char target[PATH_MAX];
  return realpath(path.c_str(), target) != nullptr ? target : path;
}

std::string draft_beside(const std::string& target) { return fmt::format("{}.{}.tmp", target, getpid()); }

}  // namespace

tuning::Table table_to_extend(const std::string& path, const tuning::System& system, tuning::Memory memory) {
  const bool is_cuda = memory == tuning::Memory::kCuda;
  tuning::Table table{{system.cpus, {}}, {}};
  // An empty file is what mktemp leaves.
  if (struct stat old{}; stat(path.c_str(), &old) == 0 && (old.st_size > 0 || !S_ISREG(old.st_mode))) {
    try {
      table = tuning::read_table(path, fmt::format("'{}'", path));
    } catch (const Error& error) {
      throw usage_error("{} It is left as it is: remove it, or give another --output.", error.what());
    }
  }
  const tuning::System& old = table.system;
  const bool has_other_cpus = old.cpus != system.cpus;
  if (has_other_cpus || (is_cuda && table.has(memory) && old.gpus != system.gpus)) {
    throw usage_error(
        "'{}' is a table for another system: it was measured on {}, and this is {}. Remove it, or give "
        "another --output.",
        path, has_other_cpus ? describe(old.cpus) : describe(old.gpus),
        has_other_cpus ? describe(system.cpus) : describe(system.gpus));
  }
  require_writable(path);
  require_writable(draft_beside(table_target(path)));
  if (is_cuda) table.system.gpus = system.gpus;
  return table;
}

void replace_table(const std::string& path, const tuning::Table& table) {
  const std::string text = text_of(table), target = table_target(path), draft = draft_beside(target);
  tuning::parse_table(text, "the new table");  // it may have outgrown a limit
  try {
    write_file(draft, text);
    const Descriptor file(open(draft.c_str(), O_WRONLY | O_CLOEXEC), "open the new table");
    if (struct stat old{}; stat(target.c_str(), &old) == 0) fchmod(file.get(), old.st_mode & ACCESSPERMS);
    if (fsync(file.get()) != 0 || rename(draft.c_str(), target.c_str()) != 0) {
      throw system_failure(fmt::format("write '{}'", path));
    }
  } catch (...) {
    unlink(draft.c_str());
    throw;
  }
}

}  // namespace sennit::command
