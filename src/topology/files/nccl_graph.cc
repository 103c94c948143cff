// What NCCL_GRAPH_DUMP_FILE holds: NCCL's rings and trees. It names devices, and says nothing of their wiring.
#include <set>

#include "base/text.h"
#include "topology/files/bounds.h"
#include "topology/files/fields.h"
#include "topology/files/remarks.h"
#include "topology/files/xml.h"

namespace sennit::topo {

Machine read_nccl_graphs(const Xml& xml) {
  constexpr int kHostShift = 56;  // a device's number has its host's in the top byte
  std::set<int> gpus, nics;
  for (const Element graph : xml.root().children("graph")) {
    for (const Element channel : graph.children("channel")) {
      for (const Element device : channel.children()) {
        if (!is_named(device, "gpu") && !is_named(device, "net")) continue;
        const int64_t number = parse_integer(text_of(device, "dev")).value_or(-1);
        if (number >> kHostShift > 0) continue;
        if (number < 0 || number > kMostGpuIndex) xml.refuse_attribute(device, "dev", "the number of a device");
        (is_named(device, "gpu") ? gpus : nics).insert(static_cast<int>(number));
      }
    }
  }

  Machine machine;
  Node node;
  node.kind = NodeKind::kNic;
  for (const int number : nics) {
    node.ports.assign(1, {});
    node.ports[0].name = fmt::format("NET{}", number);
    xml.add(machine, node);
  }
  node = {};
  node.kind = NodeKind::kGpu;
  for (const int number : gpus) {
    node.gpu.index = number;
    xml.add(machine, node);
  }
  machine.remarks.emplace_back(kGraphRemark);
  return machine;
}

}  // namespace sennit::topo
