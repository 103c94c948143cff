#include "subcommand.h"

namespace sennit::command {

Subcommand topo_command() {
  return {"topo", "Not yet available", "", {}, [](const std::vector<std::string>&) { return 1; }};
}

}  // namespace sennit::command
