#include "topology/files/nccl_ports.h"

#include <climits>
#include <utility>

#include "topology/files/bounds.h"
#include "topology/files/fields.h"
#include "topology/files/pci_ids.h"

namespace sennit::topo {
namespace {

constexpr double kMbitPerGb = 8000;

bool names_virtual_interface(std::string_view name) {
  return name == "lo" || starts_with_any(name, {"veth", "br-", "docker", "virbr", "lxc", "lxdbr", "cali", "cni",
                                                "cilium", "flannel", "vxlan", "tun", "tap", "vnet", "dummy", "kube"});
}

}  // namespace

NcclPorts::NcclPorts(const Xml& xml) : xml_(xml) { collect_names(xml.root()); }

void NcclPorts::collect_names(Element element) {
  if (is_named(element, "net")) names_.insert(text_of(element, "name"));
  for (const Element child : element.children()) collect_names(child);
}

std::vector<Port> NcclPorts::read(Element holder, int pci_class) {
  std::vector<Port> ports;
  for (const Element nic : holder.children("nic")) {
    for (const Element net : nic.children("net")) {
      const std::string_view name = text_of(net, "name");
      // "mlx5_0+mlx5_1" is NCCL's fusion of two ports, and no third.
      const size_t plus = name.find('+');
      if (plus != std::string_view::npos && names_.contains(name.substr(0, plus))) continue;
      // This counts through a card's functions, and is 0 for a socket.
      const int card_port = xml_.integer(net, "port", -1, 0xffff, -1);
      std::set<int>& taken = taken_[name];
      if (!taken.insert(card_port).second && !name.empty()) continue;
      if (++count_ > kMostNodes) refuse_excess(xml_.place(net), kMostNodes, "network ports");

      Port port;
      port.name = name;
      const double gbps = xml_.integer(net, "speed", -1, INT_MAX, 0) / kMbitPerGb;
      port.gbps = gbps > 0 && gbps <= kMostGbps ? gbps : 0;  // real dumps have -1, and 200000000
      port.gdr = xml_.answer(net, "gdr");
      if (card_port > 0 || port.gdr == Answer::kYes || starts_with_any(name, {"mlx", "roce", "rdma"})) {
        port.layer = rdma_layer(name, pci_class);
        port.number = static_cast<int>(taken.size());
      } else if (!name.empty()) {
        port.layer = LinkLayer::kEthernet;
        port.is_virtual = names_virtual_interface(name);
      }
      ports.push_back(std::move(port));
    }
  }
  return ports;
}

}  // namespace sennit::topo
