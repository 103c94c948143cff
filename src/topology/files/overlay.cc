// A file says where devices are and how fast their links run. Detection says which exist, and what they are.
#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/text.h"
#include "topology/files/files.h"
#include "topology/files/pairing.h"
#include "topology/files/remarks.h"

namespace sennit::topo {
namespace {

// Takes `other`'s value for each of the fields in which `value` still has its default.
template <class T, class... Fields>
void fill_gaps(T& value, const T& other, Fields T::*... fields) {
  ((value.*fields == T{}.*fields ? void(value.*fields = other.*fields) : void()), ...);
}

PciLink merged_uplink(PciLink given, const PciLink& seen) {
  if (given.gts == 0 && given.width == 0 && given.total_gbps == 0) return seen;
  if (given.total_gbps == 0 && (given.gts == 0 || given.width == 0)) {
    fill_gaps(given, seen, &PciLink::gts, &PciLink::width, &PciLink::most_width);
  }
  return given;
}

class Overlay {
 public:
  Overlay(const Machine& detected, const Machine& file)
      : detected_(detected), file_(file), pairing_(detected, file), places_(pairing_.twins), result_(file) {
    for (const Node& node : file.nodes) {
      for (const Port& port : node.ports) given_ports_.emplace(std::pair(port.name, port.number), &port);
    }
  }

  Machine merge() {
    if (!detected_.name.empty()) result_.name = detected_.name;
    std::erase(result_.remarks, kPlacesOnlyRemark);
    if (!detected_.all_of(NodeKind::kGpu).empty()) std::erase(result_.remarks, kNoLinksRemark);
    result_.remarks.insert(result_.remarks.begin(), detected_.remarks.begin(), detected_.remarks.end());
    if (pairing_.is_by_order) {
      result_.remarks.emplace_back(
          "The topology file's bus ids differ from this machine's. Devices are paired in order.");
    }

    // A bus id in the file may be invented, and belong to something else here.
    std::set<std::string> bus_ids;
    for (const Node& node : detected_.nodes) bus_ids.insert(node.bus_id);
    for (Node& node : result_.nodes) {
      if (bus_ids.contains(node.bus_id)) node.bus_id.clear();
    }
    for (int node = 0; node < static_cast<int>(detected_.nodes.size()); ++node) place(node);
    add_detected_links();
    result_.drop(absent_nodes());
    return std::move(result_);
  }

 private:
  // Parents come first, so theirs are known. Bridges that end up empty are dropped later.
  void place(int node) {
    const Node& seen = detected_.nodes[node];
    if (places_[node] != kNoNode) return complete(result_.nodes[places_[node]], seen);
    Node added = seen;
    if (seen.parent != kNoNode) added.parent = places_[seen.parent];
    if (const int card = pairing_.cards[node]; card != kNoNode) {
      added.parent = file_.nodes[card].parent;
      added.uplink = merged_uplink(file_.nodes[card].uplink, seen.uplink);
      added.ports = merged_ports(file_.nodes[card], seen);
    }
    places_[node] = result_.add(std::move(added));
  }

  void complete(Node& node, const Node& seen) const {
    const Node given = std::exchange(node, seen);
    node.parent = given.parent;
    node.uplink = merged_uplink(given.uplink, seen.uplink);
    node.ports = merged_ports(given, seen);
    fill_gaps(node, given, &Node::bus_id, &Node::model, &Node::vendor_id, &Node::device_id);
    fill_gaps(node.gpu, given.gpu, &Gpu::sm, &Gpu::gcn, &Gpu::uuid, &Gpu::domain);
    if (given.gpu.gdr != Answer::kUnknown) node.gpu.gdr = given.gpu.gdr;
    if (given.gpu.p2p != Answer::kUnknown) node.gpu.p2p = given.gpu.p2p;
    node.cpu = given.cpu;
    fill_gaps(node.cpu, seen.cpu, &Cpu::numa, &Cpu::package, &Cpu::cpus, &Cpu::arch, &Cpu::vendor, &Cpu::family,
              &Cpu::model, &Cpu::caches);
  }

  std::vector<Port> merged_ports(const Node& card, const Node& seen) const {
    std::vector<Port> ports = seen.ports;
    for (Port& port : ports) {
      const auto named = port.name.empty() ? given_ports_.end() : given_ports_.find({port.name, port.number});
      if (named == given_ports_.end() && card.ports.empty()) continue;
      const Port& given = named != given_ports_.end() ? *named->second : card.ports[0];
      if (given.gbps > 0) port.gbps = given.gbps;
      if (given.gdr != Answer::kUnknown) port.gdr = given.gdr;
      fill_gaps(port, given, &Port::layer);
    }
    return ports;
  }

  // Unless the file gives links of that kind for each GPU at their ends.
  void add_detected_links() {
    std::set<std::pair<int, LinkKind>> described;
    std::set<std::pair<int, int>> pairs;
    for (const Link& link : file_.links) {
      described.insert({{link.from, link.kind}, {link.to, link.kind}});
      pairs.insert(std::minmax(link.from, link.to));
    }
    for (Link link : detected_.links) {
      link.from = places_[link.from];
      link.to = places_[link.to];
      const auto is_open = [&](int end) {
        return result_.nodes[end].kind == NodeKind::kGpu && !described.contains({end, link.kind});
      };
      if ((is_open(link.from) || is_open(link.to)) && pairs.insert(std::minmax(link.from, link.to)).second) {
        result_.links.push_back(link);
      }
    }
  }

  // Where detection found none of a kind, it may be blind to them, and the file is believed.
  std::vector<bool> absent_nodes() {
    std::vector<bool> is_absent(result_.nodes.size());
    for (const int node : file_.all_of(NodeKind::kUnknown)) is_absent[node] = !pairing_.is_found[node];
    for (const auto& [kind, name] : {std::pair(NodeKind::kGpu, "GPU"), {NodeKind::kNic, "NIC"}}) {
      std::vector<int> missing = file_.all_of(kind);
      std::erase_if(missing, [&](int node) { return pairing_.is_found[node]; });
      if (missing.empty()) continue;
      const bool is_believed = detected_.all_of(kind).empty();
      for (const int node : missing) is_absent[node] = !is_believed;
      result_.remarks.push_back(fmt::format("{} {}(s) in the topology file were not detected, and are {}.",
                                            missing.size(), name, is_believed ? "taken on trust" : "left out"));
    }
    return is_absent;
  }

  const Machine& detected_;
  const Machine& file_;
  const Pairing pairing_;
  std::vector<int> places_;  // in the result, by detected node
  Machine result_;           // the file's nodes keep their numbers until drop()
  std::map<std::pair<std::string, int>, const Port*> given_ports_;
};

}  // namespace

Machine overlay(const Machine& detected, const Machine& file) {
  const bool is_graph = std::find(file.remarks.begin(), file.remarks.end(), kGraphRemark) != file.remarks.end();
  Machine machine = is_graph ? detected : Overlay(detected, file).merge();
  if (is_graph) machine.remarks.emplace_back(kGraphRemark);
  finish(machine, "the topology file over the detected machine");
  return machine;
}

}  // namespace sennit::topo
