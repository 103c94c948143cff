// NV# between all pairs is either that many links for each pair, or all of a GPU's links, shared through a switch.
#include <algorithm>

#include "base/text.h"
#include "topology/files/link_tally.h"
#include "topology/files/smi.h"

namespace sennit::topo {
namespace {

constexpr int kMostNvlinks = 18;  // that any GPU has
// No GPU gives this many links to each of several peers: the most are the six of a board of four H100.
constexpr int kFewestSwitchedLinks = 8;

struct Generation {
  int sm;
  const char* name;
};

// The oldest that fits: a matrix does not tell H100 from B200.
Generation generation_with(int links, int peers) {
  if (links > 12) return {90, "H100 (or H200 or B200)"};
  if (links > 6) return {80, links == 8 ? "A800 (or H800)" : "A100"};
  if (links == 4) return peers == 1 ? Generation{86, "RTX A6000 (or RTX 3090)"} : Generation{60, "P100"};
  return links > 2 ? Generation{70, "V100"} : Generation{75, "RTX 2080 (or another Turing card)"};
}

// What a row says of its GPU.
struct RowLinks {
  int peers = 0;
  int sum = 0;
  int most = 0;
};

RowLinks links_of(const SmiRow& row) {
  RowLinks links;
  for (const SmiCell& cell : row.cells) {
    links.peers += cell.nvlinks > 0 ? 1 : 0;
    links.sum += cell.nvlinks;
    links.most = std::max(links.most, cell.nvlinks);
  }
  return links;
}

// The group of GPUs, if any, in which all are peers and have more links than could be direct. Else -1.
int switched_group(const std::vector<int>& groups, const std::vector<RowLinks>& rows) {
  for (size_t first = 0; first < groups.size(); ++first) {
    const auto size = std::count(groups.begin(), groups.end(), first);
    bool is_complete = size > 2, is_too_rich = false;
    for (size_t row = first; row < groups.size(); ++row) {
      if (groups[row] != static_cast<int>(first)) continue;
      is_complete = is_complete && rows[row].peers == size - 1;
      is_too_rich = is_too_rich || rows[row].sum > kMostNvlinks || rows[row].most >= kFewestSwitchedLinks;
    }
    if (is_complete && is_too_rich) return static_cast<int>(first);
  }
  return -1;
}

}  // namespace

void add_smi_nvlinks(const SmiMatrix& matrix, const std::vector<int>& nodes, Machine& machine) {
  const int count = static_cast<int>(matrix.size());
  std::vector<RowLinks> rows(count);
  std::transform(matrix.begin(), matrix.end(), rows.begin(), links_of);
  const auto groups = connected_groups(count, [&](int a, int b) { return matrix[a].cells[b].nvlinks > 0; });
  const int switched = switched_group(groups, rows);

  LinkTally links(machine);
  int most_links = 0, most_peers = 0;
  for (int row = 0; row < count; ++row) {
    // Through a switch, a cell has the lesser of the two GPUs' links.
    const bool is_switched = groups[row] == switched;
    if (is_switched) links.add({LinkKind::kNvlink, nodes[row], links.nvswitch(), rows[row].most});
    for (int column = 0; column < count && !is_switched; ++column) {
      links.add({LinkKind::kNvlink, nodes[row], nodes[column], matrix[row].cells[column].nvlinks});
    }
    most_links = std::max(most_links, is_switched ? rows[row].most : rows[row].sum);
    most_peers = std::max(most_peers, rows[row].peers);
  }
  links.settle();
  if (most_links == 0) return;

  const Generation generation = generation_with(most_links, most_peers);
  // Also those with no link, which may have lost theirs.
  for (int row = 0; row < count; ++row) {
    if (matrix[row].gpu >= 0) machine.nodes[nodes[row]].gpu.sm = generation.sm;
  }
  machine.remarks.push_back(
      fmt::format("The matrix does not name the GPUs. With {} NVLink{} each, {}, they are taken for {}.", most_links,
                  most_links == 1 ? "" : "s", switched >= 0 ? "through a switch" : "wired directly", generation.name));
}

}  // namespace sennit::topo
