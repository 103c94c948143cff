// What must hold for any input. docs/topology-files.md shows how to run it under libFuzzer.
#pragma once

#include <string>
#include <string_view>

namespace sennit::topo::file_tests {

struct Verdict {
  bool was_read = false;
  std::string fault;  // empty if all is well
};

// It is refused in a line that names the source, or it gives a machine that comes back from JSON and can be laid over
// another.
Verdict try_input(std::string_view input);

}  // namespace sennit::topo::file_tests
