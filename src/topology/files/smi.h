// The parts of the reader of `nvidia-smi topo -m`.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "topology/files/source.h"
#include "topology/machine.h"

namespace sennit::topo {

// Where two devices' PCIe paths meet, from the nearest. A cell that says NV# hides it.
enum class Meeting : uint8_t { kSelf, kPix, kPxb, kPhb, kNode, kSys, kHidden };

struct SmiCell {
  Meeting meeting = Meeting::kSelf;
  int nvlinks = 0;
  bool operator==(const SmiCell&) const = default;
};

struct SmiRow {
  std::string name;  // a NIC's is the legend's, where there is one
  int gpu = -1;      // its index, if it is one
  std::vector<SmiCell> cells;
  std::string cpus;
  int numa = -1;
};

// Square and symmetric.
using SmiMatrix = std::vector<SmiRow>;

// Whether the line is the matrix's heading or its first row.
bool begins_smi_matrix(std::string_view line);
SmiMatrix parse_smi_matrix(const Source& source, size_t start, std::vector<std::string>& remarks);

// Adds a PCIe tree in which the devices meet as the matrix says. Returns each row's node.
std::vector<int> add_smi_tree(const SmiMatrix& matrix, Machine& machine);
// Adds the NVLinks, and the generation of GPU that they suggest.
void add_smi_nvlinks(const SmiMatrix& matrix, const std::vector<int>& nodes, Machine& machine);

// The lowest member of each one's group, where groups are what `are_joined(a, b)` connects.
template <class Joined>
std::vector<int> connected_groups(int count, Joined are_joined) {
  std::vector<int> groups(count, -1);
  for (int first = 0; first < count; ++first) {
    if (groups[first] >= 0) continue;
    groups[first] = first;
    for (std::vector<int> open{first}; !open.empty();) {
      const int member = open.back();
      open.pop_back();
      for (int other = first; other < count; ++other) {
        if (groups[other] >= 0 || !are_joined(member, other)) continue;
        groups[other] = first;
        open.push_back(other);
      }
    }
  }
  return groups;
}

}  // namespace sennit::topo
