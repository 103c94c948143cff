#include "topology/files/pairing.h"

#include <algorithm>
#include <map>
#include <string>

namespace sennit::topo {
namespace {

// Pairs in passes, from the surest evidence to the weakest. Each pass takes only what is left.
class Pairer {
 public:
  Pairer(const Machine& detected, const Machine& file, Pairing& pairing)
      : detected_(detected), file_(file), pairing_(pairing) {}

  // Pairs nodes that have the same key, unless it is empty.
  void pair_by(std::string (*key_of)(const Node&)) {
    std::map<std::string, int> keys;
    for (int node = 0; node < static_cast<int>(file_.nodes.size()); ++node) {
      if (!pairing_.is_found[node]) keys.emplace(key_of(file_.nodes[node]), node);
    }
    keys.erase("");
    for (int node = 0; node < static_cast<int>(detected_.nodes.size()); ++node) {
      const auto twin = keys.find(key_of(detected_.nodes[node]));
      if (twin == keys.end() || pairing_.twins[node] != kNoNode || pairing_.is_found[twin->second]) continue;
      const NodeKind kind = file_.nodes[twin->second].kind;
      if (kind == detected_.nodes[node].kind || kind == NodeKind::kUnknown) pair(node, twin->second);
    }
  }

  // If as many are left on both sides. Returns whether there were any.
  bool pair_in_order(NodeKind kind) {
    std::vector<int> ours = detected_.all_of(kind), theirs = file_.all_of(kind);
    std::erase_if(ours, [&](int node) {
      return pairing_.twins[node] != kNoNode || pairing_.cards[node] != kNoNode || is_plain_nic(detected_.nodes[node]);
    });
    std::erase_if(theirs, [&](int node) { return pairing_.is_found[node] || is_plain_nic(file_.nodes[node]); });
    if (ours.size() != theirs.size()) return false;
    if (kind == NodeKind::kNic) {
      sort_by_bus_id(ours, detected_);
      sort_by_bus_id(theirs, file_);
    }
    for (size_t at = 0; at < ours.size(); ++at) pair(ours[at], theirs[at]);
    return !ours.empty();
  }

  void find_cards() {
    std::map<std::string, int> cards;  // by slot, and by the names of ports
    for (int node = 0; node < static_cast<int>(file_.nodes.size()); ++node) {
      const Node& card = file_.nodes[node];
      if (card.kind == NodeKind::kNic || card.kind == NodeKind::kUnknown) cards.emplace(slot_of(card), node);
      for (const Port& port : card.ports) cards.emplace(port.name, node);
    }
    cards.erase("");
    for (const int nic : detected_.all_of(NodeKind::kNic)) {
      auto card = cards.find(slot_of(detected_.nodes[nic]));
      if (card == cards.end()) card = cards.find(name_of(detected_.nodes[nic]));
      if (card != cards.end()) pairing_.cards[nic] = card->second;
    }
  }

  static std::string name_of(const Node& node) { return node.ports.empty() ? "" : node.ports[0].name; }

 private:
  static std::string slot_of(const Node& node) { return node.bus_id.substr(0, node.bus_id.find('.')); }
  // Vendors' files leave out the NICs that serve only for management.
  static bool is_plain_nic(const Node& node) {
    return !node.ports.empty() && node.ports[0].layer == LinkLayer::kEthernet;
  }
  static void sort_by_bus_id(std::vector<int>& nodes, const Machine& machine) {
    std::stable_sort(nodes.begin(), nodes.end(),
                     [&](int a, int b) { return machine.nodes[a].bus_id < machine.nodes[b].bus_id; });
  }

  void pair(int ours, int theirs) {
    pairing_.twins[ours] = theirs;
    pairing_.is_found[theirs] = true;
  }

  const Machine& detected_;
  const Machine& file_;
  Pairing& pairing_;
};

}  // namespace

Pairing::Pairing(const Machine& detected, const Machine& file)
    : twins(detected.nodes.size(), kNoNode), cards(twins), is_found(file.nodes.size()) {
  Pairer pairer(detected, file, *this);
  pairer.pair_by([](const Node& node) { return node.cpu.numa >= 0 ? std::to_string(node.cpu.numa) : ""; });
  pairer.pair_by([](const Node& node) { return node.cpu.cpus; });
  pairer.pair_in_order(NodeKind::kCpu);
  pairer.pair_in_order(NodeKind::kNvSwitch);
  pairer.pair_by([](const Node& node) { return node.gpu.uuid; });
  pairer.pair_by([](const Node& node) { return node.bus_id; });
  pairer.pair_by(Pairer::name_of);
  pairer.find_cards();

  const std::vector<int> gpus = file.all_of(NodeKind::kGpu);
  if (!gpus.empty() && file.nodes[gpus[0]].bus_id.empty()) {  // a matrix of nvidia-smi's
    pairer.pair_by([](const Node& node) { return node.gpu.index >= 0 ? std::to_string(node.gpu.index) : ""; });
  }
  is_by_order = pairer.pair_in_order(NodeKind::kGpu);
  if (is_by_order) pairer.pair_in_order(NodeKind::kNic);
}

}  // namespace sennit::topo
