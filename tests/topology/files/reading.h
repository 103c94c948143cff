// Shared by the tests of topology files.
#pragma once

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "base/error.h"
#include "topology/files/files.h"
#include "topology/files/source.h"
#include "topology/samples.h"

namespace sennit::topo::file_tests {

// One of each format.
inline std::vector<std::string> own_samples() {
  return {test::fixture("two-rail.xml"), test::fixture("formats/hwloc.xml"), test::fixture("formats/dgx1.txt"),
          test::fixture("formats/version-1.json")};
}

inline Machine parse(const std::string& text) { return read_machine(text, "FILE"); }

inline std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
  return text;
}

inline std::string repeated(const std::string& text, size_t times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

// The message, or "" if nothing is thrown.
inline std::string refusal_by(auto action) {
  try {
    action();
  } catch (const Error& error) {
    EXPECT_EQ(error.status(), SENNIT_ERROR_INVALID_ARGUMENT);
    return error.what();
  }
  return "";
}

inline std::string refusal_of(const std::string& text) {
  return refusal_by([&] { parse(text); });
}

// The tree and the links in a line: "CPU0(switch(GPU0 mlx5_0)) | GPU0-GPU1 x2".
inline std::string outline(const Machine& machine, int parent = kNoNode) {
  std::string text;
  for (int at = 0; at < static_cast<int>(machine.nodes.size()); ++at) {
    const Node& node = machine.nodes[at];
    if (node.parent != parent || node.kind == NodeKind::kNvSwitch) continue;
    if (!text.empty()) text += ' ';
    text += node.kind == NodeKind::kPciSwitch    ? "switch"
            : node.kind == NodeKind::kHostBridge ? "host"
                                                 : machine.label(at);
    for (size_t port = 1; port < node.ports.size(); ++port) text += '+' + node.ports[port].name;
    if (const std::string below = outline(machine, at); !below.empty()) text += '(' + below + ')';
  }
  if (parent != kNoNode) return text;
  for (const Link& link : machine.links) {
    text += fmt::format(" | {}-{} x{}", machine.label(link.from), machine.label(link.to), link.lanes);
  }
  return text;
}

inline const Node& node_named(const Machine& machine, const std::string& label) {
  int node = 0;
  while (node < static_cast<int>(machine.nodes.size()) && machine.label(node) != label) ++node;
  return machine.nodes.at(node);
}

inline bool has_remark(const Machine& machine, const std::string& part) {
  for (const std::string& remark : machine.remarks) {
    if (remark.find(part) != std::string::npos) return true;
  }
  return false;
}

// Pieces of NCCL's XML. A bus is two hexadecimal digits.
inline std::string system_xml(const std::string& cpus) { return "<system version='1'>\n" + cpus + "</system>\n"; }
inline std::string cpu_xml(int numa, const std::string& inside, const std::string& attributes = "") {
  return fmt::format("<cpu numaid='{}' {}>\n{}</cpu>\n", numa, attributes, inside);
}
inline std::string pci_xml(const std::string& bus, const std::string& inside = "", const std::string& attributes = "") {
  return fmt::format("<pci busid='0000:{}:00.0' {}>{}</pci>\n", bus, attributes, inside);
}
inline std::string gpu_xml(const std::string& bus, int index, const std::string& links = "") {
  return pci_xml(bus, fmt::format("<gpu dev='{}' sm='80'>{}</gpu>", index, links));
}
inline std::string nvlink_xml(const std::string& bus, int count, const std::string& target_class = "0x030200") {
  return fmt::format("<nvlink target='0000:{}:00.0' count='{}' tclass='{}'/>", bus, count, target_class);
}
inline std::string nic_xml(const std::string& name, int port = 1) {
  return fmt::format("<nic><net name='{}' port='{}' speed='100000'/></nic>", name, port);
}

}  // namespace sennit::topo::file_tests
