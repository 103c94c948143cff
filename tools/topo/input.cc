#include "topo/input.h"

#include <cstdio>

#include "failure.h"
#include "topology/detect/detect.h"
#include "topology/files/bounds.h"
#include "topology/files/files.h"

namespace sennit::command {
namespace {

// Not through /dev/stdin, which cannot be opened if it is a socket or another user's. It stops where the reader
// refuses.
std::string read_standard_input() {
  std::string text;
  char piece[1 << 16];
  while (text.size() <= topo::kMostFileBytes && std::feof(stdin) == 0) {
    text.append(piece, std::fread(piece, 1, sizeof piece, stdin));
    if (std::ferror(stdin) != 0) throw system_failure("read the standard input");
  }
  return text;
}

}  // namespace

topo::Machine load_machine(const std::optional<std::string>& path) {
  if (!path) return topo::detect_machine();
  return *path == "-" ? topo::read_machine(read_standard_input(), "standard input") : topo::read_machine_file(*path);
}

}  // namespace sennit::command
