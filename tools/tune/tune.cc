#include "subcommand.h"

namespace sennit::command {

Subcommand tune_command() {
  return {"tune", "Not yet available", "", {}, [](const std::vector<std::string>&) { return 1; }};
}

}  // namespace sennit::command
