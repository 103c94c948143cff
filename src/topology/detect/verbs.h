// What libibverbs tells of the RDMA devices that this process can open.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "topology/machine.h"

namespace sennit::topo {

struct VerbsDevice {
  std::vector<Port> ports;
  bool takes_dma_buf = false;
};

// By name. Nothing if the library is missing.
std::optional<std::map<std::string, VerbsDevice>> ask_verbs(const char* library);

}  // namespace sennit::topo
