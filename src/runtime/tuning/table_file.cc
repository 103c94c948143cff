#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "base/descriptor.h"
#include "base/error.h"
#include "runtime/tuning/table.h"

namespace sennit::tuning {

Table read_table(const std::string& path, const std::string& name) {
  const auto refuse = [&](const std::string& reason) {
    fail(SENNIT_ERROR_INVALID_ARGUMENT, "{} cannot be read: {}. Name a table that `sennit tune` wrote.", name, reason);
  };
  const int number = open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (number < 0) refuse(std::generic_category().message(errno));
  const Descriptor file(number, "open a tuning table");
  // Every rank and every communicator reads it anew, which a pipe would not bear.
  struct stat status {};
  if (fstat(number, &status) != 0 || !S_ISREG(status.st_mode)) refuse("it is not a regular file");

  std::string text;
  char piece[4096];
  while (text.size() <= kMostTableBytes) {
    const ssize_t bytes = read(number, piece, sizeof piece);
    if (bytes == 0) break;
    if (bytes > 0) text.append(piece, bytes);
    if (bytes < 0 && errno != EINTR) refuse(std::generic_category().message(errno));
  }
  return parse_table(text, name);
}

}  // namespace sennit::tuning
