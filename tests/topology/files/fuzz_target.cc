#include "topology/files/fuzz_target.h"

#include <cstdio>
#include <cstdlib>

#include "base/error.h"
#include "topology/files/files.h"

namespace sennit::topo::file_tests {

Verdict try_input(std::string_view input) {
  static const Machine other = read_machine_file(SENNIT_FIXTURES "/two-rail.xml");
  Machine machine;
  try {
    machine = read_machine(input, "FILE");
  } catch (const Error& error) {
    const std::string text = error.what();
    const bool is_proper = text.starts_with("FILE") && text.ends_with('.') && text.size() < 500 &&
                           text.find_first_of("\n\x1b") == std::string::npos;
    return {false, is_proper ? "" : "an improper message: " + text};
  }
  try {
    overlay(other, machine);
    overlay(machine, other);
    return {true, read_machine(to_json(machine), "JSON") == machine ? "" : "it comes back changed from JSON"};
  } catch (const Error& error) {
    // Two machines together may pass a limit that each keeps.
    return {true, std::string_view(error.what()).find("the limit") == std::string_view::npos ? error.what() : ""};
  }
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  const std::string fault = try_input({data, size}).fault;
  if (fault.empty()) return 0;
  std::fprintf(stderr, "%s\n", fault.c_str());
  std::abort();
}

}  // namespace sennit::topo::file_tests
