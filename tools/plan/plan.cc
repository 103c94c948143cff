#include "subcommand.h"

namespace sennit::command {

Subcommand plan_command() {
  return {"plan", "Not yet available", "", {}, [](const std::vector<std::string>&) { return 1; }};
}

}  // namespace sennit::command
